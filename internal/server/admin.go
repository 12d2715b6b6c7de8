package server

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/bloomline/bloomline/internal/server/store"
)

func (s *session) save([][]byte) { s.okOrFail(s.store.Save()) }

func (s *session) bgSave(args [][]byte) {
	validOptions := len(args) == 1 || len(args) == 2 && is(args[1], "schedule")
	switch {
	case !validOptions:
		s.out.Error(errSyntax)
	case !s.store.SaveSoon():
		s.out.Error("ERR Background save already in progress")
	case s.queue != nil:
		s.out.Status("Background saving scheduled")
	default:
		s.out.Status("Background saving started")
	}
}

func (s *session) lastSave([][]byte) { s.out.Int(s.store.Stats().SavedAt.Unix()) }

func (s *session) role([][]byte) {
	s.out.Array(3)
	s.out.Bulk("master")
	s.out.Int(0) // the replication offset
	s.out.Array(0)
}

func (s *session) module(args [][]byte) {
	if len(args) != 2 || !is(args[1], "list") {
		s.unknownSubcommand(args)
		return
	}
	s.listModules()
}

func (s *session) listModules() {
	s.out.Array(1)
	s.out.Map(4)
	s.pair("name", "bf")
	s.out.Bulk("ver")
	s.out.Int(moduleVersion)
	s.pair("path", "")
	s.out.Bulk("args")
	s.out.Array(0)
}

func (s *session) memory(args [][]byte) {
	if !is(args[1], "usage") {
		s.unknownSubcommand(args)
		return
	}
	if len(args) == 2 {
		s.out.Error(wrongArity("memory|usage"))
		return
	}
	for option := range slices.Chunk(args[3:], 2) {
		samples, numeric := parseInt(option[len(option)-1])
		if len(option) != 2 || !is(option[0], "samples") || samples < 0 {
			s.out.Error(errSyntax)
			return
		}
		if !numeric {
			s.out.Error(errNotInteger)
			return
		}
	}
	if size, found := s.db.Memory(args[2]); found {
		s.out.Int(int64(size))
	} else {
		s.out.Null()
	}
}

// settings returns all that CONFIG GET can show, under Redis's names.
func (s *Server) settings() []field {
	config := s.store.Config()
	fsync := "everysec"
	if config.SyncAlways {
		fsync = "always"
	}
	return []field{
		{"appendonly", "yes"},
		{"appendfsync", fsync},
		{"save", ""},
		{"dir", config.Dir},
		number("databases", store.Databases),
		{"bind", s.Addr().IP.String()},
		number("port", s.Addr().Port),
		number("maxclients", s.limits.Connections),
		number("maxmemory", config.MaxMemory),
		{"maxmemory-policy", "noeviction"},
		number("maxmemory-clients", s.limits.Buffers),
		number("proto-max-bulk-len", s.limits.Command.ArgumentBytes),
		{"bf-error-rate", fmt.Sprint(defaultSpec.Rate)},
		number("bf-initial-size", defaultSpec.Capacity),
		number("bf-expansion-factor", defaultSpec.Expansion),
	}
}

func (s *session) config(args [][]byte) {
	if !is(args[1], "get") || len(args) == 2 {
		s.unknownSubcommand(args)
		return
	}
	// Each pattern moves the settings that it matches from rest to chosen, so none is listed twice.
	rest := s.settings()
	var chosen []field
	for _, pattern := range args[2:] {
		glob, err := compileGlob(bytes.ToLower(pattern))
		if err != nil {
			s.fail(err)
			return
		}
		rest = slices.DeleteFunc(rest, func(f field) bool {
			matches := glob.matches(f.name)
			if is(pattern, f.name) {
				f.name = string(pattern) // Redis repeats a whole name as it was typed.
			}
			if matches {
				chosen = append(chosen, f)
			}
			return matches
		})
	}
	s.out.Map(len(chosen))
	for _, f := range chosen {
		s.pair(f.name, f.value)
	}
}

// maxDescribed limits the names in one COMMAND, whose reply is far longer than the request.
const maxDescribed = 1024

func (s *session) command(args [][]byte) {
	var chosen []*commandEntry
	for _, name := range args[min(2, len(args)):min(2+maxDescribed, len(args))] {
		chosen = append(chosen, s.find(name))
	}
	if chosen == nil {
		for i := range s.table {
			chosen = append(chosen, &s.table[i])
		}
	}
	switch {
	case len(args) > 2+maxDescribed:
		s.unknownSubcommand(args)
	case len(args) == 1 || is(args[1], "info"):
		s.out.Array(len(chosen))
		for _, cmd := range chosen {
			s.describeCommand(cmd)
		}
	case is(args[1], "docs"):
		chosen = slices.DeleteFunc(chosen, func(cmd *commandEntry) bool { return cmd == nil })
		s.out.Map(len(chosen))
		for _, cmd := range chosen {
			s.out.Bulk(cmd.name)
			s.out.Map(2)
			s.pair("summary", cmd.summary)
			s.pair("group", "bloomline")
		}
	case is(args[1], "count") && len(args) == 2:
		s.out.Int(int64(len(chosen)))
	case is(args[1], "list") && len(args) == 2:
		s.out.Array(len(chosen))
		for _, cmd := range chosen {
			s.out.Bulk(cmd.name)
		}
	default:
		s.unknownSubcommand(args)
	}
}

func (s *session) describeCommand(cmd *commandEntry) {
	if cmd == nil {
		s.out.Null()
		return
	}
	// A negative arity means "at least so many".
	arity := cmd.least
	if cmd.most != cmd.least {
		arity = -arity
	}
	var firstKey, keyStep int64
	if cmd.lastKey != 0 {
		firstKey, keyStep = 1, 1
	}
	flag := "fast"
	if cmd.traits&writes != 0 {
		flag = "write"
	} else if cmd.traits&reads != 0 {
		flag = "readonly"
	}
	s.out.Array(10)
	s.out.Bulk(cmd.name)
	s.out.Int(int64(arity))
	s.out.Array(1)
	s.out.Status(flag)
	s.out.Int(firstKey)
	s.out.Int(int64(cmd.lastKey))
	s.out.Int(keyStep)
	// There are no ACL categories, tips, key specifications or subcommands.
	for range 4 {
		s.out.Array(0)
	}
}
