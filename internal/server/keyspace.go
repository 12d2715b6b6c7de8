package server

import (
	"fmt"
	"math"
	"slices"
)

// TypeName is what RedisBloom calls its filters.
const TypeName = "MBbloom--"

const errNoSuchKey = "ERR no such key"

// hasFilter reports whether a name has a filter in the session's database.
func (s *session) hasFilter(name []byte) bool {
	_, found := s.db.Expiry(name)
	return found
}

func (s *session) del(args [][]byte) { s.intOrFail(s.db.Delete(args[1:])) }

func (s *session) exists(args [][]byte) {
	var n int64
	for _, name := range args[1:] {
		if s.hasFilter(name) {
			n++
		}
	}
	s.out.Int(n)
}

func (s *session) typeOf(args [][]byte) {
	if s.hasFilter(args[1]) {
		s.out.Status(TypeName)
	} else {
		s.out.Status("none")
	}
}

func (s *session) rename(args [][]byte) {
	if !s.hasFilter(args[1]) {
		s.out.Error(errNoSuchKey)
		return
	}
	s.okOrFail(s.db.Rename(args[1], args[2]))
}

func (s *session) renameNX(args [][]byte) {
	switch {
	case !s.hasFilter(args[1]):
		s.out.Error(errNoSuchKey)
	case s.hasFilter(args[2]):
		s.out.Int(0)
	default:
		s.intOrFail(1, s.db.Rename(args[1], args[2]))
	}
}

func (s *session) keys(args [][]byte) {
	glob, err := compileGlob(args[1])
	if err != nil {
		s.fail(err)
		return
	}
	_, names := s.db.Scan(0, math.MaxInt32)
	s.bulks(slices.DeleteFunc(names, func(name string) bool { return !glob.matches(name) }))
}

func (s *session) scan(args [][]byte) {
	cursor, ok := parseInt(args[1])
	if !ok || cursor < 0 {
		s.out.Error("ERR invalid cursor")
		return
	}
	count := int64(10)
	pattern := []byte("*")
	typeMatches := true
	for option := range slices.Chunk(args[2:], 2) {
		switch paired := len(option) == 2; {
		case paired && is(option[0], "match"):
			pattern = option[1]
		case paired && is(option[0], "type"):
			typeMatches = is(option[1], "mbbloom--")
		case paired && is(option[0], "count"):
			if count, ok = parseInt(option[1]); !ok {
				s.out.Error(errNotInteger)
				return
			}
		default:
			s.out.Error(errSyntax)
			return
		}
		if count < 1 {
			s.out.Error(errSyntax)
			return
		}
	}
	glob, err := compileGlob(pattern)
	if err != nil {
		s.fail(err)
		return
	}
	next, names := s.db.Scan(int(min(cursor, math.MaxInt32)), int(min(count, math.MaxInt32)))
	s.out.Array(2)
	s.out.Bulk(fmt.Sprint(next))
	s.bulks(slices.DeleteFunc(names, func(name string) bool { return !typeMatches || !glob.matches(name) }))
}

func (s *session) bulks(texts []string) {
	s.out.Array(len(texts))
	for _, text := range texts {
		s.out.Bulk(text)
	}
}

func (s *session) dbSize([][]byte) { s.out.Int(int64(s.store.Stats().Counts[s.label.db].Filters)) }

func (s *session) flushDB(args [][]byte)  { s.flushWith(s.db.Clear, args[1:]) }
func (s *session) flushAll(args [][]byte) { s.flushWith(s.store.ClearAll, args[1:]) }

func (s *session) flushWith(flush func() error, options [][]byte) {
	validOptions := len(options) == 0 || len(options) == 1 && (is(options[0], "sync") || is(options[0], "async"))
	if !validOptions {
		s.out.Error(errSyntax)
		return
	}
	s.okOrFail(flush())
}
