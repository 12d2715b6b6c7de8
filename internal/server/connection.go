package server

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bloomline/bloomline/internal/server/store"
)

// Clients choose their commands by these versions, so they are those of the Redis and RedisBloom that we imitate.
const (
	redisVersion  = "7.2.0"
	moduleVersion = 80800
)

const (
	errWrongPassword = "WRONGPASS invalid username-password pair or user is disabled."
	maxLabel         = 1024
)

func (s *session) ping(args [][]byte) {
	if len(args) == 2 {
		s.echo(args)
	} else {
		s.out.Status("PONG")
	}
}

func (s *session) echo(args [][]byte) { s.out.Bulk(string(args[1])) }

func (s *session) quit([][]byte) {
	s.out.Status("OK")
	s.quitting = true
}

func (s *session) selectDB(args [][]byte) {
	switch n, ok := parseInt(args[1]); {
	case !ok:
		s.out.Error(errNotInteger)
	case n < 0 || n >= store.Databases:
		s.out.Error("ERR DB index is out of range")
	default:
		s.mu.Lock()
		s.db = s.store.DB(int(n))
		s.label.db = int(n)
		s.mu.Unlock()
		s.out.Status("OK")
	}
}

// login trusts the session if the password is right. The only user is "default".
func (s *session) login(user, password []byte) bool {
	// Digests all have the same length, so the time that the comparison takes does not reveal the password's.
	given, wanted := sha256.Sum256(password), sha256.Sum256([]byte(s.password))
	right := s.password == "" || subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
	if !right || string(user) != "default" {
		s.out.Error(errWrongPassword)
		return false
	}
	s.trust()
	return true
}

func (s *session) auth(args [][]byte) {
	user := []byte("default")
	if len(args) == 3 {
		user = args[1]
	} else if s.password == "" {
		s.out.Error("ERR AUTH <password> called without any password configured for the default user. " +
			"Are you sure your configuration is correct?")
		return
	}
	if s.login(user, args[len(args)-1]) {
		s.out.Status("OK")
	}
}

func (s *session) hello(args [][]byte) {
	resp3 := s.out.RESP3
	args = args[1:]
	if len(args) > 0 {
		version, ok := parseInt(args[0])
		if !ok {
			s.out.Error("ERR Protocol version is not an integer or out of range")
			return
		}
		if version != 2 && version != 3 {
			s.out.Error("NOPROTO unsupported protocol version")
			return
		}
		resp3 = version == 3
		args = args[1:]
	}
	var name []byte
	for len(args) > 0 {
		switch {
		case is(args[0], "auth") && len(args) >= 3:
			if !s.login(args[1], args[2]) {
				return
			}
			args = args[3:]
		case is(args[0], "setname") && len(args) >= 2:
			name = args[1]
			args = args[2:]
		default:
			s.out.Error(fmt.Sprintf("ERR Syntax error in HELLO option '%s'", clip(args[0])))
			return
		}
	}
	if !s.trusted {
		s.out.Error("NOAUTH HELLO must be called with the client already authenticated, or with AUTH <user> <pass>")
		return
	}
	if name != nil && !s.setLabel(&s.label.name, name) {
		return
	}
	s.out.RESP3 = resp3
	s.greet()
}

func (s *session) greet() {
	protocol := int64(2)
	if s.out.RESP3 {
		protocol = 3
	}
	s.out.Map(7)
	s.pair("server", "bloomline")
	s.pair("version", redisVersion)
	s.out.Bulk("proto")
	s.out.Int(protocol)
	s.out.Bulk("id")
	s.out.Int(s.id)
	s.pair("mode", "standalone")
	s.pair("role", "master")
	s.out.Bulk("modules")
	s.listModules()
}

func (s *session) pair(key, value string) {
	s.out.Bulk(key)
	s.out.Bulk(value)
}

// setLabel sets a field of the session's label, or replies with an error and returns false.
// It refuses text that could forge a field or a line of CLIENT LIST.
func (s *session) setLabel(field *string, text []byte) bool {
	if len(text) > maxLabel {
		s.out.Error(fmt.Sprintf("ERR Client names cannot be longer than %d bytes.", maxLabel))
		return false
	}
	if bytes.ContainsFunc(text, func(r rune) bool { return r < '!' || r > '~' }) {
		s.out.Error("ERR Client names cannot contain spaces, newlines or special characters.")
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	*field = string(text)
	return true
}

func (s *session) client(args [][]byte) {
	set := func(field *string) {
		if s.setLabel(field, args[len(args)-1]) {
			s.out.Status("OK")
		}
	}
	switch sub, n := args[1], len(args); {
	case n == 3 && is(sub, "setname"):
		set(&s.label.name)
	case n == 4 && is(sub, "setinfo") && is(args[2], "lib-name"):
		set(&s.label.library)
	case n == 4 && is(sub, "setinfo") && is(args[2], "lib-ver"):
		set(&s.label.version)
	case n == 2 && is(sub, "getname") && s.label.name == "":
		s.out.Null()
	case n == 2 && is(sub, "getname"):
		s.out.Bulk(s.label.name)
	case n == 2 && is(sub, "id"):
		s.out.Int(s.id)
	case n == 2 && is(sub, "info"):
		s.out.Bulk(s.describe())
	case n == 2 && is(sub, "list"):
		s.out.Bulk(s.describeAll())
	default:
		s.unknownSubcommand(args)
	}
}

func (s *session) describe() string {
	return fmt.Sprintf("id=%d addr=%s laddr=%s name=%s age=%d db=%d lib-name=%s lib-ver=%s\n",
		s.id, s.remote, s.local, s.label.name,
		time.Since(s.since)/time.Second, s.label.db, s.label.library, s.label.version)
}

func (s *Server) describeAll() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var lines strings.Builder
	for _, id := range slices.Sorted(maps.Keys(s.sessions)) {
		lines.WriteString(s.sessions[id].describe())
	}
	return lines.String()
}
