package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/guava"
	"github.com/bloomline/bloomline/internal/cli/keys"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds"
	"github.com/bloomline/bloomline/internal/parse/keytext"
	"github.com/bloomline/bloomline/mmap"
)

// matcher is a file that check can ask, from any goroutine.
type matcher interface {
	io.Closer
	parses() func(key []byte) bool // for keys.Inputs
	// match answers for the keys that it leaves in b. With an error, it still
	// answers for those before the cause, if it can.
	match(b *keys.Batch, s *scratch) ([]bool, error)
}

// scratch is one goroutine's memory for matching.
type scratch struct {
	invalid *keys.Invalid
	hashed  keys.Hashed
	found   []bool
}

// answers returns room for n answers.
func (s *scratch) answers(n int) []bool {
	s.found = slices.Grow(s.found[:0], n)
	return s.found[:n]
}

// kindOf returns the kind of a Bloomline file, or 0. It does not read a pipe, which would use
// up its bytes, and it leaves errors for the open that follows to report.
func kindOf(path string) file.Kind {
	if stat, err := os.Stat(path); err != nil || !stat.Mode().IsRegular() {
		return 0
	}
	h, _ := file.Peek(path)
	return h.Kind
}

func isBlocklist(path string) bool { return kindOf(path) == file.Blocklist }

func openMatcher(path string, opts ...mmap.Option) (matcher, error) {
	if isBlocklist(path) {
		set, err := blocklist.OpenMapped(path, opts...)
		return blocklistMatcher{set, path}, err
	}
	f, err := kinds.Open(path, opts...)
	if errors.Is(err, file.ErrMagic) {
		return nil, fmt.Errorf("%w; name the filter before the inputs, and give --guava for one of Guava's", err)
	}
	if err != nil {
		return nil, err
	}
	hasher, err := keys.NewHasher(f.Hashing)
	return filterMatcher{Filter: f, hasher: hasher, prefetched: f.Table()}, file.Named(path, err)
}

type filterMatcher struct {
	*kinds.Filter
	hasher     *keys.Hasher
	prefetched *core.Table // nil unless the filter is one table
}

func (m filterMatcher) parses() func([]byte) bool { return m.hasher.Parses() }

func (m filterMatcher) match(b *keys.Batch, s *scratch) ([]bool, error) {
	s.hashed.Hashes = s.hashed.Hashes[:0]
	parseErr := m.hasher.Hash(&s.hashed, b, m.prefetched, s.invalid)
	found := s.answers(len(b.Keys))
	if err := m.Lookup(b.Keys, s.hashed.Hashes, found); err != nil {
		return nil, err
	}
	found, err := s.hashed.RefuseOtherLengths(b, found, m.Lengths, s.invalid)
	return found, cmp.Or(err, parseErr)
}

var errNotOneEntry = errors.New("is not one address or name; choose a column with --column, " +
	"or look inside lines with `bloomline scan`")

type blocklistMatcher struct {
	*blocklist.Set
	path string
}

// isOneEntry is false for text with several words or cells, a network, or a defanged name.
func isOneEntry(key []byte) bool {
	return !bytes.ContainsAny(key, " \t,;|/\"<(#") && !bytes.Contains(key, []byte("[.]"))
}

func (blocklistMatcher) parses() func([]byte) bool { return isOneEntry }

func (m blocklistMatcher) match(b *keys.Batch, s *scratch) ([]bool, error) {
	lookUp := func(key []byte) (bool, error) {
		listed := m.ContainsText(key)
		if !listed && !isOneEntry(key) {
			return false, errNotOneEntry
		}
		return listed, nil
	}
	found, parseErr := keys.Parse(s.answers(len(b.Keys))[:0], b, lookUp, s.invalid)
	if err := m.Intact(); err != nil {
		return nil, file.Named(m.path, err)
	}
	return found, parseErr
}

func openGuava(path, funnel string) (matcher, error) {
	switch funnel {
	case "int":
		return newGuavaMatcher(path, guava.Int(), keytext.Signed[int32])
	case "long":
		return newGuavaMatcher(path, guava.Long(), keytext.Signed[int64])
	case "utf8":
		return newGuavaMatcher(path, guava.Bytes(), func(text []byte) ([]byte, error) { return text, nil })
	}
	return newGuavaMatcher(path, guava.UTF16(), func(text []byte) (string, error) { return string(text), nil })
}

type guavaMatcher[K any] struct {
	filter *guava.Filter[K]
	parse  keytext.Parser[K]
}

func newGuavaMatcher[K any](path string, funnel guava.Funnel[K], parse keytext.Parser[K]) (matcher, error) {
	filter, err := guava.ReadFile(path, funnel)
	return guavaMatcher[K]{filter, parse}, err
}

func (m guavaMatcher[K]) match(b *keys.Batch, s *scratch) ([]bool, error) {
	var buffer [keys.BatchSize]K
	parsed, err := keys.Parse(buffer[:0], b, m.parse, s.invalid)
	found := s.answers(len(parsed))
	m.filter.ContainsBatch(parsed, found)
	return found, err
}

func (m guavaMatcher[K]) parses() func([]byte) bool {
	return func(key []byte) bool {
		_, err := m.parse(key)
		return err == nil
	}
}

func (guavaMatcher[K]) Close() error { return nil }

// takesAnyText reports whether m looks keys up as plain bytes, with no parsing.
func takesAnyText(m matcher) bool {
	switch m := m.(type) {
	case filterMatcher:
		return m.Keys == file.Text
	case blocklistMatcher, guavaMatcher[int32], guavaMatcher[int64]:
		return false
	}
	return true
}
