package server

import (
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/bloomline/bloomline/internal/server/resp"
	"github.com/bloomline/bloomline/internal/server/store"
)

const (
	// flushAt bounds the replies that gather before they are sent.
	flushAt = 256 << 10
	// longReply is more than any reply of a command that changes the session.
	longReply = 512
)

// session is one connection's state. All but label belongs to its goroutine, or
// to the event loop with which that has parked it.
type session struct {
	*Server
	id            int64
	since         time.Time
	remote, local net.Addr
	socket        *outbox
	conn          net.Conn // socket, or TLS over it
	in            *resp.Reader
	out           resp.Replies
	label         label // changed under Server.mu
	db            store.DB

	known   *served // the latest command that was recognized
	spelt   []byte  // its name as sent
	running *served

	trusted  bool // it gave the password, or none is set
	quitting bool
	wrote    bool // out acknowledges a write
	locked   bool // EXEC holds the store's lock
	share    share
	granted  int    // the memory that in was last allowed
	batch    *batch // own, or its loop's
	own      batch
	queue    *transaction // between MULTI and EXEC

	parking
}

// label is what CLIENT LIST says of a client.
type label struct {
	name, library, version string
	db                     int
}

// serve answers commands until the client leaves or must be dropped.
func (s *session) serve() {
	err := s.converse()
	s.in, s.own, s.queue = nil, batch{}, nil // the farewell may be long
	s.share.hold(0)
	_, malformed := errors.AsType[resp.ProtocolError](err)
	switch {
	case errors.Is(err, resp.ErrHTTP):
		s.warnHTTP.Do(func() {
			s.log.Warn("dropped a connection that spoke HTTP; further ones are not logged", "from", s.remote)
		})
		return
	case errors.Is(err, os.ErrDeadlineExceeded) && !s.trusted && !s.closing.Load():
		s.out.Error(fmt.Sprintf("NOAUTH no password was given within %v", s.limits.AuthTime))
	case malformed && !s.trusted:
		s.out.Error("NOAUTH Authentication required. " + err.Error())
	case errors.Is(err, errBuffers):
		s.fail(err)
	case malformed, errors.Is(err, errUnread):
		s.out.Error("ERR " + err.Error())
	}
	_ = s.conn.SetDeadline(time.Now().Add(s.limits.FarewellTime))
	if s.trusted {
		s.socket.bePatient(s.limits.StallTime)
	}
	_ = s.send() // the connection ends either way
	s.out.Shrink()
	s.socket.linger(s.conn, s.limits.LingerTime)
}

func (s *session) converse() error {
	for !s.quitting {
		args, err := s.in.Next()
		if args != nil {
			if s.dispatch(s.recognize(args[0]), args); s.out.Len() >= flushAt {
				err = s.flush()
			}
		} else if s.batch.run(); err == nil {
			if err = s.flush(); err != nil || s.closing.Load() {
				return err
			}
			err = s.await()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Read gives in the connection's bytes.
func (s *session) Read(p []byte) (n int, err error) {
	if s.parked {
		n, err = receive(s.fd, p)
	} else {
		n, err = s.conn.Read(p)
	}
	s.received.Add(int64(n))
	return n, err
}

var errUnread = errors.New("too many unread replies")

func (s *session) unreadLimit() int {
	if s.trusted {
		return s.limits.Unread
	}
	return s.limits.UnreadBeforeAuth
}

func (s *session) flush() error {
	if s.out.Len() == 0 {
		return nil
	}
	if err := s.socket.checkBacklog(s.unreadLimit()); err != nil {
		return err
	}
	return s.send()
}

// send lets replies go once the writes that they acknowledge are safe. If those
// never will be, one error stands for them all, so the connection must end.
func (s *session) send() error {
	var err error
	if s.wrote && !s.store.Settled() {
		s.calm = 0
		if err = s.store.Settle(); err != nil {
			s.out.Truncate(0)
			s.fail(err)
		}
	}
	s.wrote = false
	s.sent.Add(int64(s.out.Len()))
	return errors.Join(err, s.out.Flush(s.conn))
}

// recognize is find for a client that mostly repeats its last command.
func (s *session) recognize(name []byte) *served {
	if string(name) != string(s.spelt) {
		cmd := s.find(name)
		if cmd == nil {
			return nil
		}
		s.known, s.spelt = cmd, append(s.spelt[:0], name...)
	}
	return s.known
}

// dispatch checks one command, and runs, batches or queues it.
func (s *session) dispatch(cmd *served, args [][]byte) {
	refusal := ""
	switch {
	case !s.trusted && (cmd == nil || cmd.traits&beforeAuth == 0):
		refusal = "NOAUTH Authentication required."
	case cmd == nil:
		refusal = unknownCommand(args)
	case !cmd.accepts(len(args)):
		refusal = wrongArity(cmd.name)
	case s.queue != nil && cmd.traits&neverQueued == 0:
		refusal = s.enqueue(cmd, args)
	default:
		s.execute(cmd, args)
	}
	if refusal != "" {
		s.batch.run()
		s.out.Error(refusal)
		if cmd != nil {
			cmd.rejected.Add(1)
		}
		if s.queue != nil {
			*s.queue = transaction{aborted: true}
		}
	}
}

func (s *session) execute(cmd *served, args [][]byte) {
	if s.running = cmd; cmd.traits&batched != 0 {
		cmd.run(s, args)
		return
	}
	s.batch.run()
	s.lock(cmd.traits)
	start, began := s.out.Len(), s.uptime()
	if cmd.traits&reads != 0 {
		for _, name := range cmd.keys(args) {
			s.countLookups(name, 1)
		}
	}
	cmd.run(s, args)
	s.unlock(cmd.traits)
	// A long reply can be taken back, as its command changed nothing. EXEC's parts have each been here.
	if s.out.Len()-start > longReply && cmd.traits&(writes|neverQueued) == 0 && !s.affordable() {
		s.out.Truncate(start)
		s.fail(errBuffers)
	}
	cmd.calls.Add(1)
	cmd.nanoseconds.Add(int64(s.uptime() - began))
	if s.out.ErrorAt(start) {
		cmd.failed.Add(1)
	}
}

// countLookups counts hits and misses as Redis does: by whether the name has a filter.
func (s *session) countLookups(name []byte, commands int) {
	if _, found := s.db.Expiry(name); found {
		s.hits.Add(int64(commands))
	} else {
		s.misses.Add(int64(commands))
	}
}

// lock takes the store's lock as a command needs it. No socket is touched until unlock.
func (s *session) lock(t traits) {
	switch {
	case s.locked:
	case t&writes != 0:
		s.store.Lock()
		// A store that is broken already takes no write, so its errors need not wait.
		s.wrote = s.wrote || !s.store.Broken()
	case t&reads != 0:
		s.store.RLock()
	}
}

func (s *session) unlock(t traits) {
	switch {
	case s.locked:
	case t&writes != 0:
		s.store.Unlock()
	case t&reads != 0:
		s.store.RUnlock()
	}
}

// trust lifts the limits that hold before AUTH.
func (s *session) trust() {
	if s.trusted {
		return
	}
	s.in.Limits = s.limits.Command
	_ = s.conn.SetDeadline(time.Time{}) // converse checks for a shutdown before it reads again
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trusted = true
	s.strangers--
}
