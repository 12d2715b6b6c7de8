package server

import "fmt"

// maxPattern bounds the work of a match, which is the product of two lengths.
const maxPattern = 1024

// glob is one of Redis's patterns. Unlike path.Match's, they work on bytes,
// give "/" no meaning, and are never malformed.
type glob []globStep

// globStep is a star, or the set of bytes that may stand in one place.
type globStep struct {
	star  bool
	bytes [256]bool
}

func compileGlob(pattern []byte) (glob, error) {
	if len(pattern) > maxPattern {
		return nil, fmt.Errorf("a pattern is longer than %d bytes", maxPattern)
	}
	var g glob
	for len(pattern) > 0 {
		var step globStep
		switch c := pattern[0]; {
		case c == '*':
			step.star = true
		case c == '?':
			step.invert()
		case c == '[':
			pattern = step.readClass(pattern[1:])
		case c == '\\' && len(pattern) > 1:
			pattern = pattern[1:]
			fallthrough
		default:
			step.bytes[pattern[0]] = true
		}
		g = append(g, step)
		pattern = pattern[min(1, len(pattern)):] // An unclosed class leaves nothing to skip.
	}
	return g, nil
}

func (s *globStep) invert() {
	for c := range s.bytes {
		s.bytes[c] = !s.bytes[c]
	}
}

// readClass reads a class such as [a-z], from after its opening bracket up to its closing one.
func (s *globStep) readClass(class []byte) (rest []byte) {
	if len(class) > 0 && class[0] == '^' {
		class = class[1:]
		defer s.invert()
	}
	for ; len(class) > 0 && class[0] != ']'; class = class[1:] {
		from, to := class[0], class[0]
		if from == '\\' && len(class) > 1 {
			from, to = class[1], class[1]
			class = class[1:]
		} else if len(class) > 2 && class[1] == '-' {
			to = class[2]
			class = class[2:]
		}
		for c := int(min(from, to)); c <= int(max(from, to)); c++ {
			s.bytes[c] = true
		}
	}
	return class
}

// matches reports whether the pattern matches the whole text. Each star first matches nothing.
// After a mismatch, the latest star takes one more byte and the steps after it are tried
// again. Earlier stars never need to take more.
func (g glob) matches(text string) bool {
	step := 0
	star := -1   // the latest star's step
	starEnd := 0 // where its match ends in the text
	for at := 0; at < len(text); {
		switch {
		case step < len(g) && g[step].star:
			star, starEnd = step, at
			step++
		case step < len(g) && g[step].bytes[text[at]]:
			step++
			at++
		case star >= 0:
			starEnd++
			step, at = star+1, starEnd
		default:
			return false
		}
	}
	for step < len(g) && g[step].star {
		step++
	}
	return step == len(g)
}
