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

// session is one connection's state. Its fields belong to its goroutine, or to its event loop
// while it is parked. Other sessions read label, under Server.mu.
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

	known     *commandEntry // the latest command that was recognized
	knownName []byte        // its name as the client spelled it
	running   *commandEntry // the command that is being executed

	trusted  bool // it gave the password, or none is set
	quitting bool
	wrote    bool // out holds the acknowledgement of a write, which may have to wait for the disk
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
	// Free the buffers now, since the client may take long over its last replies.
	s.in = nil
	s.own = batch{}
	s.queue = nil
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
	_ = s.send() // The connection ends either way.
	s.out.Shrink()
	s.socket.linger(s.conn, s.limits.LingerTime)
}

// converse reads and answers commands. It returns nil after QUIT, or when the server stops.
func (s *session) converse() error {
	for !s.quitting {
		args, err := s.in.Next()
		if args != nil {
			s.dispatch(s.recognize(args[0]), args)
			if s.out.Len() < flushAt {
				continue
			}
			if err := s.flush(); err != nil {
				return err
			}
			continue
		}

		// No further command has arrived, so answer those that have, and wait.
		s.batch.run()
		if err != nil {
			return err
		}
		if err := s.flush(); err != nil || s.closing.Load() {
			return err
		}
		if err := s.await(); err != nil {
			return err
		}
	}
	return nil
}

// Read is how s.in gets the connection's bytes, whether or not the session is parked.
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

// flush sends the replies so far, unless the client has left too many unread.
func (s *session) flush() error {
	if s.out.Len() == 0 {
		return nil
	}
	if err := s.socket.checkBacklog(s.unreadLimit()); err != nil {
		return err
	}
	return s.send()
}

// send sends the replies once the writes that they acknowledge are safe. If the sync
// fails, a single error replaces all the replies, so the connection must end.
func (s *session) send() error {
	var err error
	if s.wrote && !s.store.CanAcknowledge() {
		s.calm = 0
		if err = s.store.WaitToAcknowledge(); err != nil {
			s.out.Truncate(0)
			s.fail(err)
		}
	}
	s.wrote = false
	s.sent.Add(int64(s.out.Len()))
	return errors.Join(err, s.out.Flush(s.conn))
}

// recognize finds a command by name. It remembers the last one, because clients mostly repeat it.
func (s *session) recognize(name []byte) *commandEntry {
	if string(name) != string(s.knownName) {
		cmd := s.find(name)
		if cmd == nil {
			return nil
		}
		s.known = cmd
		s.knownName = append(s.knownName[:0], name...)
	}
	return s.known
}

// dispatch checks one command, and runs, batches or queues it.
func (s *session) dispatch(cmd *commandEntry, args [][]byte) {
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

// execute runs a command that has passed its checks, or adds it to the batch.
func (s *session) execute(cmd *commandEntry, args [][]byte) {
	s.running = cmd
	if cmd.traits&batched != 0 {
		cmd.run(s, args)
		return
	}
	s.batch.run()
	s.lock(cmd.traits)
	start := s.out.Len()
	began := s.uptime()
	if cmd.traits&reads != 0 {
		for _, name := range cmd.keys(args) {
			s.countLookups(name, 1)
		}
	}
	cmd.run(s, args)
	s.unlock(cmd.traits)
	// If a long reply does not fit the budget, an error replaces it, provided that its command
	// changed nothing. EXEC is exempt, because each of its commands has had this check.
	retractable := s.out.Len()-start > longReply && cmd.traits&(writes|neverQueued) == 0
	if retractable && !s.affordable() {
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
	if s.hasFilter(name) {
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
		// A broken store refuses every write, and those errors need not wait for a sync.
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
	_ = s.conn.SetDeadline(time.Time{}) // This cannot hide a shutdown, as converse checks for one before it reads.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trusted = true
	s.unauthenticated--
}
