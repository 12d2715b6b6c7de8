package logscan

import "bytes"

// FirstBinary returns how many lines of text come before the first that is UTF-16 or binary
// data, or -1 if there is none. No address could be found in such a line. It is recognized by
// having NUL bytes in three places or more. A single run of them is only the hole that a crash
// or a rotation leaves in a log, and hides nothing.
func FirstBinary(text []byte) int {
	for at := 0; ; {
		skip := bytes.IndexByte(text[at:], 0)
		if skip < 0 {
			return -1
		}
		at += skip
		line, _, _ := bytes.Cut(text[at:], []byte("\n"))
		runs := 1
		for i := 1; i < len(line); i++ {
			if line[i] == 0 && line[i-1] != 0 {
				runs++
			}
		}
		if runs >= 3 {
			return bytes.Count(text[:at], []byte("\n"))
		}
		at += len(line)
	}
}
