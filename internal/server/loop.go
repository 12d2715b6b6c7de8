package server

import (
	"errors"
	"runtime"
	"sync"
	"time"
)

// A goroutine for each connection costs each command a read that finds nothing,
// and often the waking of a thread. So a session whose exchanges are quick parks
// with an event loop, which reads every ready socket once, answers them all from
// one batch, and writes. A loop never waits for a client or a sync: whatever
// might, and whatever ends a connection, goes back to the session's goroutine.

const (
	// calmExchanges come before a session parks, which costs a dozen system calls.
	calmExchanges = 4
	// maxParkedMemory keeps long commands and transactions from holding up a loop's other sessions.
	maxParkedMemory = 1 << 20
	// maxReady is the most sessions in one round.
	maxReady = 64
)

// errNothingYet is a parked session's read of an empty socket.
var errNothingYet = errors.New("no input yet")

// loopCount leaves half of the cores to the network's interrupts, the journal, and clients on this machine.
func loopCount() int { return max(1, runtime.GOMAXPROCS(0)/2) }

// parking is a session's dealings with its loop.
type parking struct {
	calm   int // exchanges in a row that waited for nothing
	parked bool
	seen   time.Time     // the start of the last window in which it spoke
	fd     int           // the socket, while parked
	back   chan struct{} // tells the goroutine to take over

	// Why it must, if the reason is not plain from the session's state.
	unrun   [][]byte // a slow command
	failure error
}

type loop struct {
	poller *poller
	batch  batch
	pace   pace

	mu       sync.Mutex       // guards the fields below
	sessions map[int]*session // by descriptor
	stopped  bool
}

func (s *Server) startLoops(running *sync.WaitGroup) {
	for range loopCount() {
		poller, err := newPoller()
		if err != nil {
			return // goroutines serve every session
		}
		l := &loop{poller: poller, pace: pace{spareCore: runtime.GOMAXPROCS(0) > 1}, sessions: map[int]*session{}}
		s.loops = append(s.loops, l)
		running.Go(l.run)
	}
}

// await waits for more input, or lets a loop serve the session for as long as it can.
func (s *session) await() error {
	if len(s.loops) == 0 || !s.trusted || !s.light() || !s.socket.idle() {
		s.calm = 0
	}
	if s.calm++; s.calm <= calmExchanges {
		return s.fill()
	}
	s.calm = 0
	s.spares.borrow()
	fd, err := detach(s.socket)
	s.spares.giveBack()
	if err != nil {
		return s.fill()
	}
	s.fd, s.back = fd, make(chan struct{})
	l := s.loops[s.id%int64(len(s.loops))]
	if s.parked, s.batch = true, &l.batch; l.adopt(s) {
		<-s.back
	}
	s.parked, s.batch = false, &s.own
	s.spares.borrow()
	conn, err := attach(fd)
	s.spares.giveBack()
	if err != nil {
		return err
	}
	s.mu.Lock() // Serve sets deadlines
	err = s.socket.use(conn)
	s.mu.Unlock()
	if args := s.unrun; args != nil {
		s.unrun = nil
		s.dispatch(s.known, args)
	}
	return errors.Join(s.failure, err)
}

// light reports whether the session's memory lets it be parked. When the budget
// is tight, an idle session must give way, which only its goroutine's fill does.
func (s *session) light() bool {
	return s.affordable() && !s.share.tight() && s.share.counted <= maxParkedMemory
}

func (l *loop) adopt(s *session) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped || l.poller.add(s.fd) != nil {
		return false
	}
	l.sessions[s.fd] = s
	return true
}

func (l *loop) release(s *session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.poller.remove(s.fd)
	delete(l.sessions, s.fd)
	close(s.back)
}

// stop has the loop release its sessions and end.
func (l *loop) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = true
	l.poller.interrupt()
}

func (l *loop) run() {
	defer l.poller.close()
	var ready []*session
	var stays [maxReady]bool
	for {
		fds := l.pace.next(l.poller)
		l.mu.Lock()
		if l.stopped {
			l.mu.Unlock()
			break
		}
		for _, fd := range fds {
			ready = append(ready, l.sessions[fd])
		}
		l.mu.Unlock()

		for i, s := range ready {
			stays[i] = s.takeInput()
		}
		l.batch.run()
		l.pace.note(ready)
		for i, s := range ready {
			if !stays[i] || !s.sendNow() {
				l.release(s)
			}
		}
		clear(ready)
		ready = ready[:0]
	}
	for _, s := range l.sessions { // no other goroutine changes them now
		l.release(s)
	}
}

// takeInput reads once and dispatches what came. It reports whether the session may stay parked.
func (s *session) takeInput() bool {
	if err := s.fill(); err != nil {
		if !errors.Is(err, errNothingYet) {
			s.failure = err
		}
		return s.failure == nil
	}
	for !s.quitting && s.out.Len() < flushAt {
		args, err := s.in.Next()
		if args == nil {
			s.failure = err
			return err == nil && s.share.counted <= maxParkedMemory
		}
		cmd := s.recognize(args[0])
		if cmd != nil && s.takesLong(cmd) {
			s.unrun = args
			break
		}
		s.dispatch(cmd, args)
	}
	return false
}

// takesLong looks through EXEC to the commands that it would run.
func (s *session) takesLong(cmd *served) bool {
	if s.queue != nil {
		return cmd.traits&neverQueued != 0 && s.queue.traits&slow != 0
	}
	return cmd.traits&slow != 0
}

// sendNow reports whether all replies could go at once.
func (s *session) sendNow() bool {
	if s.wrote && !s.store.Settled() {
		return false
	}
	if s.wrote = false; s.out.Len() > 0 {
		s.sent.Add(int64(s.out.Offer(func(p []byte) int { return transmit(s.fd, p) })))
	}
	return s.out.Len() == 0 && s.light()
}
