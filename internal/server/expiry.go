package server

import (
	"fmt"
	"math"
	"time"

	"github.com/bloomline/bloomline/internal/server/store"
)

// timeUnit is how a command gives a time.
type timeUnit struct {
	milliseconds int64
	absolute     bool
}

var (
	seconds          = timeUnit{milliseconds: 1000}
	milliseconds     = timeUnit{milliseconds: 1}
	unixSeconds      = timeUnit{milliseconds: 1000, absolute: true}
	unixMilliseconds = timeUnit{milliseconds: 1, absolute: true}
)

// origin returns the Unix milliseconds from which the unit counts.
func (u timeUnit) origin(now int64) int64 {
	if u.absolute {
		return 0
	}
	return now
}

// expire runs EXPIRE and its relatives.
func (u timeUnit) expire(s *session, args [][]byte) {
	// The options set the expiry only if there is none (NX), if there is one (XX),
	// or if the new one is later (GT) or earlier (LT).
	var nx, xx, gt, lt bool
	for _, option := range args[3:] {
		switch {
		case is(option, "nx"):
			nx = true
		case is(option, "xx"):
			xx = true
		case is(option, "gt"):
			gt = true
		case is(option, "lt"):
			lt = true
		default:
			s.out.Error(fmt.Sprintf("ERR Unsupported option %s", clip(option)))
			return
		}
	}
	n, numeric := parseInt(args[2])
	now := time.Now().UnixMilli()
	at := min(u.origin(now)+n*u.milliseconds, store.Never-1)
	old, found := s.db.Expiry(args[1])
	switch {
	case nx && (xx || gt || lt):
		s.out.Error("ERR NX and XX, GT or LT options at the same time are not compatible")
	case gt && lt:
		s.out.Error("ERR GT and LT options at the same time are not compatible")
	case !numeric:
		s.out.Error(errNotInteger)
	case n > (math.MaxInt64-u.origin(now))/u.milliseconds || n < math.MinInt64/u.milliseconds:
		s.out.Error("ERR invalid expire time in '" + s.running.name + "' command")
	case !found, nx && old != store.Never, xx && old == store.Never, gt && at <= old, lt && at >= old:
		s.out.Int(0)
	case at <= now:
		s.del(args[:2])
	default:
		s.intOrFail(1, s.db.SetExpiry(args[1], at))
	}
}

// ttl runs TTL and its relatives.
func (u timeUnit) ttl(s *session, args [][]byte) {
	switch at, found := s.db.Expiry(args[1]); {
	case !found:
		s.out.Int(-2)
	case at == store.Never:
		s.out.Int(-1)
	default:
		left := max(0, at-u.origin(time.Now().UnixMilli()))
		whole, rest := left/u.milliseconds, left%u.milliseconds
		s.out.Int(whole + 2*rest/u.milliseconds) // This rounds to the nearest unit.
	}
}

func (s *session) persist(args [][]byte) {
	if at, found := s.db.Expiry(args[1]); !found || at == store.Never {
		s.out.Int(0)
		return
	}
	s.intOrFail(1, s.db.SetExpiry(args[1], store.Never))
}
