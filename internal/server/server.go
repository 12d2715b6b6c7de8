// Package server answers RedisBloom's commands from a store of filters.
//
// Each connection is a session with a goroutine of its own. A command takes this path:
//
//  1. Package resp splits the input into commands (session.go).
//  2. dispatch finds the command in the table (commands.go) and checks it.
//  3. A lookup or an add joins a batch, which goes to the store in one call (batch.go).
//     Any other command runs at once, or is queued after MULTI (transaction.go).
//  4. Replies gather in memory. They are sent when the input runs out and the writes that
//     they acknowledge are safe, through a connection that never blocks (outbox.go).
//
// On Linux, a busy session hands its socket to an event loop, which takes the same steps for
// many sessions together (loop.go). All sessions share one limit on their memory (budget.go).
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bloomline/bloomline/internal/server/resp"
	"github.com/bloomline/bloomline/internal/server/store"
)

// Limits bounds what clients can take.
type Limits struct {
	Command, CommandBeforeAuth resp.Limits
	Unread, UnreadBeforeAuth   int   // bytes of replies
	Queued, QueuedBytes        int   // between MULTI and EXEC
	Connections                int   // of which a quarter may be waiting for AUTH
	Buffers                    int64 // bytes of commands, transactions and replies, of all connections together
	AuthTime                   time.Duration
	StallTime                  time.Duration // how long a closing client may take none of its last replies
	FarewellTime               time.Duration // how long it has for them all, before AUTH or when the server stops
	LingerTime                 time.Duration // how long input is still read after the last reply
}

// DefaultLimits lie well above real use.
var DefaultLimits = Limits{
	Command:           resp.Limits{Arguments: 1 << 22, ArgumentBytes: 64 << 20, CommandBytes: 256 << 20},
	CommandBeforeAuth: resp.Limits{Arguments: 10, ArgumentBytes: 16 << 10, CommandBytes: 32 << 10},
	Unread:            128 << 20,
	UnreadBeforeAuth:  16 << 10,
	Queued:            1 << 21,
	QueuedBytes:       512 << 20,
	Buffers:           1e9,
	Connections:       10_000,
	AuthTime:          10 * time.Second,
	StallTime:         30 * time.Second,
	FarewellTime:      3 * time.Second,
	LingerTime:        100 * time.Millisecond,
}

const (
	// maxRefusals is how many connections over the limit can be getting their error at one time.
	maxRefusals = 128

	errMaxClients = "ERR max number of clients reached"
)

// Config describes a server.
type Config struct {
	Address  string
	Password string      // none if empty
	TLS      *tls.Config // none if nil
	Limits   Limits
	Log      *slog.Logger
}

// ErrExposed reports an address that others could reach without a password.
var ErrExposed = errors.New("only a loopback address may be served without a password")

// Server is a listening server.
type Server struct {
	listener    *net.TCPListener
	store       *store.Store
	password    string
	tls         *tls.Config
	limits      Limits
	maxRefusals int
	log         *slog.Logger
	table       []commandEntry
	loops       []*loop
	runID       string
	started     time.Time

	buffers  budget
	spares   spareDescriptors
	closing  atomic.Bool
	warnHTTP sync.Once

	hits, misses   atomic.Int64 // lookups of names
	received, sent atomic.Int64 // bytes

	mu              sync.Mutex // guards the fields below
	sessions        map[int64]*session
	unauthenticated int   // sessions that have yet to give the password
	refusing        int   // connections that are being told that the server is full
	accepted        int64 // connections so far
	refused         int64
}

// resolve returns the address to listen on, unless it needs a password that is missing.
func (c Config) resolve() (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", c.Address)
	if err != nil {
		return nil, err
	}
	if c.Password == "" && !address.IP.IsLoopback() {
		return nil, fmt.Errorf("%q: %w", c.Address, ErrExposed)
	}
	return address, nil
}

// network keeps 0.0.0.0 to IPv4. Under "tcp" it would open every IPv6 address too.
func network(address *net.TCPAddr) string {
	if address.IP.To4() != nil {
		return "tcp4"
	}
	return "tcp"
}

// Listen claims the address. Clients wait until Serve.
func Listen(c Config) (*Server, error) {
	address, err := c.resolve()
	if err != nil {
		return nil, err
	}
	if limit := c.Limits.CommandBeforeAuth.ArgumentBytes; len(c.Password) > limit {
		return nil, fmt.Errorf("the password is longer than %d bytes", limit)
	}
	free := clientDescriptors()
	refusals := min(maxRefusals, free/4)
	if refusals < 1 {
		return nil, errors.New("the limit on open files leaves too few for clients; raise `ulimit -n`")
	}
	if fit := free - refusals; fit < c.Limits.Connections {
		c.Log.Warn("taking fewer connections; raise `ulimit -n` for more",
			"wanted", c.Limits.Connections, "connections", fit)
		c.Limits.Connections = fit
	}
	listener, err := net.ListenTCP(network(address), address)
	if err != nil {
		return nil, err
	}
	return &Server{
		listener:    listener,
		password:    c.Password,
		tls:         c.TLS,
		limits:      c.Limits,
		maxRefusals: refusals,
		log:         c.Log,
		table:       newCommandEntries(),
		runID:       newRunID(),
		started:     time.Now(),
		buffers:     budget{limit: c.Limits.Buffers},
		spares:      newSpareDescriptors(),
		sessions:    map[int64]*session{},
	}, nil
}

// Addr returns the address that the server listens on.
func (s *Server) Addr() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

// Close frees the address of a server that will not Serve.
func (s *Server) Close() error { return s.listener.Close() }

// Serve answers clients until ctx ends, then finishes the commands that it has read.
func (s *Server) Serve(ctx context.Context, filters *store.Store) {
	s.store = filters
	stopWatching := context.AfterFunc(ctx, func() { _ = s.Close() })
	defer stopWatching()
	var running sync.WaitGroup
	if s.tls == nil {
		s.startLoops(&running)
	}
	s.acceptAll(&running)
	s.stopSessions()
	running.Wait()
}

// acceptAll starts a goroutine for each new connection, until the listener is closed.
func (s *Server) acceptAll(running *sync.WaitGroup) {
	for {
		conn, err := s.listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.log.Warn("cannot accept a connection", "error", err)
			time.Sleep(time.Second) // Most likely the system is out of descriptors.
			continue
		}
		if handle := s.admit(conn); handle != nil {
			running.Go(handle)
		} else {
			_ = conn.Close()
		}
	}
}

// stopSessions interrupts every session's wait for input, and limits the time for its last replies.
func (s *Server) stopSessions() {
	s.closing.Store(true)
	s.mu.Lock()
	for _, session := range s.sessions {
		_ = session.conn.SetReadDeadline(time.Now())
		session.socket.hurry(s.limits.FarewellTime)
	}
	s.mu.Unlock()
	for _, l := range s.loops {
		l.stop()
	}
}

func (s *Server) newSession(socket *outbox) *session {
	c := &session{
		Server:  s,
		since:   time.Now(),
		remote:  socket.RemoteAddr(),
		local:   socket.LocalAddr(),
		socket:  socket,
		conn:    socket,
		db:      s.store.DB(0),
		share:   share{budget: &s.buffers},
		trusted: s.password == "",
	}
	c.batch = &c.own
	if s.tls != nil {
		c.conn = tls.Server(socket, s.tls)
	}
	return c
}

// admit returns a function that serves or refuses a new connection, and then closes it.
// It returns nil if the caller should close the connection at once.
func (s *Server) admit(conn *net.TCPConn) (handle func()) {
	socket, err := newOutbox(conn, &s.buffers)
	if err != nil {
		return nil
	}
	c := s.newSession(socket)
	s.mu.Lock()
	defer s.mu.Unlock()
	full := len(s.sessions) >= s.limits.Connections || s.unauthenticated > (s.limits.Connections-1)/4
	if full {
		return s.turnAway(c)
	}
	s.accepted++
	c.id = s.accepted
	c.in = resp.NewReader(c, s.limits.Command)
	s.sessions[c.id] = c
	if !c.trusted {
		s.unauthenticated++
		c.in.Limits = s.limits.CommandBeforeAuth
		_ = conn.SetReadDeadline(c.since.Add(s.limits.AuthTime))
	}
	return func() {
		c.serve()
		_ = socket.Close() // Free the descriptor before another client can be admitted in this one's place.
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.sessions, c.id)
		if !c.trusted {
			s.unauthenticated--
		}
	}
}

// turnAway is admit for a connection over the limit. The caller holds s.mu.
func (s *Server) turnAway(c *session) (handle func()) {
	s.refused++
	if s.refusing < s.maxRefusals {
		s.refusing++
		return c.refuse
	}
	// Too many are being refused already, so this one only gets what can be sent without waiting.
	if s.tls == nil {
		writeNow(c.socket.raw, []byte("-"+errMaxClients+"\r\n"))
	}
	return nil
}

// refuse tells a client that the server is full, and closes its connection.
func (s *session) refuse() {
	_ = s.conn.SetDeadline(time.Now().Add(s.limits.FarewellTime))
	s.out.Error(errMaxClients)
	_ = s.send() // The connection ends either way.
	s.socket.linger(s.conn, s.limits.LingerTime)
	_ = s.socket.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusing--
}
