// Package server answers RedisBloom's commands from a store of filters.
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
	StallTime                  time.Duration // for which a client may take none of its last replies
	FarewellTime               time.Duration // for all of them, if the client is not trusted or the server stops
	LingerTime                 time.Duration // for which input is still read after them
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
	// maxRefusals bounds the connections over the limit that are being told so.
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
	table       []served
	loops       []*loop
	runID       string
	started     time.Time

	buffers  budget
	spares   spareDescriptors
	closing  atomic.Bool
	warnHTTP sync.Once

	hits, misses, received, sent atomic.Int64

	mu        sync.Mutex // guards the fields below
	sessions  map[int64]*session
	strangers int // sessions before AUTH
	refusing  int
	accepted  int64
	refused   int64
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
		c.Log.Warn("taking fewer connections; raise `ulimit -n` for more", "wanted", c.Limits.Connections, "connections", fit)
		c.Limits.Connections = fit
	}
	listener, err := net.ListenTCP(network(address), address)
	if err != nil {
		return nil, err
	}
	return &Server{
		listener: listener, password: c.Password, tls: c.TLS, limits: c.Limits, maxRefusals: refusals, log: c.Log,
		buffers: budget{limit: c.Limits.Buffers}, table: servedCommands(), started: time.Now(), runID: newRunID(),
		spares: newSpareDescriptors(), sessions: map[int64]*session{},
	}, nil
}

// Addr returns the address that the server listens on.
func (s *Server) Addr() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

// Close frees the address of a server that will not Serve.
func (s *Server) Close() error { return s.listener.Close() }

// Serve answers clients until ctx ends, then finishes the commands that it has read.
func (s *Server) Serve(ctx context.Context, filters *store.Store) {
	s.store = filters
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()
	var running sync.WaitGroup
	if s.tls == nil {
		s.startLoops(&running)
	}
	for {
		conn, err := s.listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			break
		} else if err != nil {
			s.log.Warn("cannot accept a connection", "error", err)
			time.Sleep(time.Second) // most likely the system is out of descriptors
		} else if handle := s.admit(conn); handle == nil {
			_ = conn.Close()
		} else {
			running.Go(handle)
		}
	}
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
	running.Wait()
}

// admit returns what serves and closes a new connection, or nil to drop it.
func (s *Server) admit(conn *net.TCPConn) (handle func()) {
	socket, err := newOutbox(conn, &s.buffers)
	if err != nil {
		return nil
	}
	c := &session{
		Server: s, since: time.Now(), remote: conn.RemoteAddr(), local: conn.LocalAddr(), socket: socket, conn: socket,
		db: s.store.DB(0), share: share{budget: &s.buffers}, trusted: s.password == "",
	}
	c.batch = &c.own
	if s.tls != nil {
		c.conn = tls.Server(socket, s.tls)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions) >= s.limits.Connections || s.strangers > (s.limits.Connections-1)/4 {
		if s.refused++; s.refusing == s.maxRefusals {
			if s.tls == nil {
				writeNow(socket.raw, []byte("-"+errMaxClients+"\r\n"))
			}
			return nil
		}
		s.refusing++
		return c.refuse
	}
	s.accepted++
	c.id, c.in = s.accepted, resp.NewReader(c, s.limits.Command)
	s.sessions[c.id] = c
	if !c.trusted {
		s.strangers++
		c.in.Limits = s.limits.CommandBeforeAuth
		_ = conn.SetReadDeadline(c.since.Add(s.limits.AuthTime))
	}
	return func() {
		c.serve()
		_ = socket.Close() // before another may take its descriptor's place
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.sessions, c.id)
		if !c.trusted {
			s.strangers--
		}
	}
}

func (s *session) refuse() {
	_ = s.conn.SetDeadline(time.Now().Add(s.limits.FarewellTime))
	s.out.Error(errMaxClients)
	_ = s.send() // the connection ends either way
	s.socket.linger(s.conn, s.limits.LingerTime)
	_ = s.socket.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusing--
}
