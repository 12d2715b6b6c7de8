package server

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/bloomline/bloomline/internal/kinds/scalable"
	"github.com/bloomline/bloomline/internal/server/store"
)

// RedisBloom's bounds and defaults.
const (
	maxCapacity = 1 << 30
	maxRate     = 0.25 // a higher one is lowered to it
)

var (
	defaultSpec = store.Spec{Capacity: 100, Rate: 0.01, Expansion: scalable.Doubling}
	noSpec      store.Spec
)

func (s *session) bfExists(args [][]byte)  { s.join(reads, &noSpec, args[1], args[2:], false) }
func (s *session) bfMExists(args [][]byte) { s.join(reads, &noSpec, args[1], args[2:], true) }
func (s *session) bfAdd(args [][]byte)     { s.join(writes, &defaultSpec, args[1], args[2:], false) }
func (s *session) bfMAdd(args [][]byte)    { s.join(writes, &defaultSpec, args[1], args[2:], true) }

func (s *session) bfInsert(args [][]byte) {
	spec, items, refusal := parseInsert(args[2:])
	if refusal != "" {
		s.batch.run()
		s.out.Error(refusal)
		s.running.calls.Add(1)
		s.running.failed.Add(1)
		return
	}
	s.join(writes, &spec, args[1], items, true)
}

// insertOption tells options apart as RedisBloom does, by as few letters as it
// can. Clients rely on that, with names such as CAP, ITEM and NOSCALE.
func insertOption(arg []byte) string {
	letter := func(i int, want string) bool { return i < len(arg) && is(arg[i:i+1], want) }
	switch {
	case letter(0, "i"):
		return "items"
	case letter(0, "c"):
		return "capacity"
	case letter(0, "e") && letter(1, "r"):
		return "error"
	case letter(0, "e"):
		return "expansion"
	case letter(0, "n") && letter(2, "c"):
		return "nocreate"
	case letter(0, "n"):
		return "nonscaling"
	}
	return ""
}

// parseInsert reads what follows the name in BF.INSERT. A refusal is the error reply, in RedisBloom's words.
func parseInsert(args [][]byte) (spec store.Spec, items [][]byte, refusal string) {
	spec = defaultSpec
	creates, scales := true, true
	for ; len(args) > 1 && insertOption(args[0]) != "items"; args = args[1:] {
		switch value := args[1]; insertOption(args[0]) {
		case "nocreate":
			creates = false
			continue
		case "nonscaling":
			scales = false
			continue
		case "error":
			if spec.Rate, refusal = parseRate(value); refusal != "" {
				return spec, nil, "Bad error rate"
			}
		case "capacity":
			if spec.Capacity, refusal = parseBounded(value, "capacity", 1, maxCapacity); refusal != "" {
				return spec, nil, "Bad capacity"
			}
		case "expansion":
			if spec.Expansion, refusal = parseBounded(value, "expansion", 0, scalable.MaxExpansion); refusal != "" {
				return spec, nil, "Bad expansion"
			}
		default:
			return spec, nil, "Unknown argument received"
		}
		args = args[1:] // Skip the option's value.
	}
	switch {
	case len(args) < 2:
		return spec, nil, wrongArity("bf.insert")
	case !creates:
		spec = noSpec
	case !scales:
		spec.Expansion = 0
	}
	return spec, args[1:], ""
}

func parseRate(arg []byte) (rate float64, refusal string) {
	rate, err := strconv.ParseFloat(string(arg), 64)
	switch {
	case err != nil || math.IsNaN(rate):
		return 0, "ERR bad error rate"
	case rate <= 0 || rate >= 1:
		return 0, "ERR error rate must be in the range (0.000000, 1.000000)"
	}
	return min(rate, maxRate), ""
}

func parseBounded(arg []byte, what string, least, most int64) (value uint64, refusal string) {
	n, ok := parseInt(arg)
	switch {
	case !ok:
		return 0, "ERR bad " + what
	case n < least || n > most:
		return 0, fmt.Sprintf("ERR %s must be in the range [%d, %d]", what, least, most)
	}
	return uint64(n), ""
}

func (s *session) bfReserve(args [][]byte) {
	spec, refusal := parseReserve(args[2:])
	if refusal != "" {
		s.out.Error(refusal)
		return
	}
	s.okOrFail(s.db.Reserve(args[1], spec))
}

// parseReserve reads what follows the name in BF.RESERVE.
func parseReserve(args [][]byte) (spec store.Spec, refusal string) {
	spec = defaultSpec
	if spec.Rate, refusal = parseRate(args[0]); refusal != "" {
		return spec, refusal
	}
	if spec.Capacity, refusal = parseBounded(args[1], "capacity", 1, maxCapacity); refusal != "" {
		return spec, refusal
	}
	scales, expands := true, false
	// Unknown words are ignored, as in RedisBloom, so that programs that send them go on working.
	for args = args[2:]; len(args) > 0; args = args[1:] {
		switch {
		case is(args[0], "nonscaling"):
			scales = false
		case is(args[0], "expansion") && len(args) == 1:
			return spec, "ERR no expansion"
		case is(args[0], "expansion"):
			if spec.Expansion, refusal = parseBounded(args[1], "expansion", 0, scalable.MaxExpansion); refusal != "" {
				return spec, refusal
			}
			expands = spec.Expansion > 0
		}
	}
	if !scales && expands {
		return spec, "Nonscaling filters cannot expand"
	}
	if !scales {
		spec.Expansion = 0
	}
	return spec, ""
}

func (s *session) bfCard(args [][]byte) {
	info, err := s.db.Info(args[1])
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	s.intOrFail(int64(info.Count), err)
}

func (s *session) bfInfo(args [][]byte) {
	info, err := s.db.Info(args[1])
	if err != nil {
		s.fail(err)
		return
	}
	fields := []struct {
		keyword, title string
		value          uint64
	}{
		{"capacity", "Capacity", info.Capacity},
		{"size", "Size", info.Size},
		{"filters", "Number of filters", info.Layers},
		{"items", "Number of items inserted", info.Count},
		{"expansion", "Expansion rate", info.Expansion},
	}
	titled := len(args) == 2 || s.out.RESP3
	if len(args) == 3 {
		for len(fields) > 0 && !is(args[2], fields[0].keyword) {
			fields = fields[1:]
		}
		if len(fields) == 0 {
			s.out.Error("Invalid information value")
			return
		}
		fields = fields[:1]
	}
	if titled {
		s.out.Map(len(fields))
	} else {
		s.out.Array(1)
	}
	for _, field := range fields {
		if titled {
			s.out.Status(field.title)
		}
		if field.keyword == "expansion" && field.value == 0 {
			s.out.Null()
		} else {
			s.out.Int(int64(field.value))
		}
	}
}

func (s *session) bfScanDump(args [][]byte) {
	cursor, ok := parseInt(args[2])
	if !ok {
		s.out.Error("Second argument must be numeric")
		return
	}
	next, chunk, err := s.db.Dump(args[1], cursor)
	if err != nil {
		s.fail(err)
		return
	}
	s.out.Array(2)
	s.out.Int(next)
	s.out.Bulk(string(chunk))
}

func (s *session) bfLoadChunk(args [][]byte) {
	cursor, ok := parseInt(args[2])
	if !ok {
		s.out.Error("ERR Second argument must be numeric")
		return
	}
	s.okOrFail(s.db.Load(args[1], cursor, args[3]))
}
