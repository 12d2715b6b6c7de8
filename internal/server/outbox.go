package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// outbox is a connection whose Write never waits. Many clients send a whole pipeline
// before they read a reply, so a server that waited for them would deadlock. What the
// socket does not take at once goes into a backlog, which a goroutine sends.
type outbox struct {
	*net.TCPConn
	raw      syscall.RawConn
	draining sync.WaitGroup // the goroutine that sends the backlog

	mu       sync.Mutex // guards the fields below
	backlog  net.Buffers
	size     int           // the bytes in the backlog, and in the part that drain is writing
	share    share         // counts size toward the budget
	err      error         // the first failed write
	patience time.Duration // how far any progress extends the write deadline; 0 leaves the deadline alone
	hurried  bool          // the server is stopping, so patience stays 0
}

func newOutbox(conn *net.TCPConn, b *budget) (*outbox, error) {
	o := &outbox{share: share{budget: b}}
	return o, o.use(conn)
}

func (o *outbox) use(conn *net.TCPConn) (err error) {
	o.TCPConn = conn
	o.raw, err = conn.SyscallConn()
	return err
}

// idle reports whether all has been sent.
func (o *outbox) idle() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.size == 0 && o.err == nil
}

func (o *outbox) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err != nil {
		return 0, o.err
	}
	rest := p
	if o.size == 0 {
		rest = p[writeNow(o.raw, p):]
		if len(rest) == 0 {
			return len(p), nil
		}
		o.draining.Go(o.drain)
	}
	if last := len(o.backlog) - 1; last >= 0 && len(o.backlog[last]) < flushAt {
		o.backlog[last] = append(o.backlog[last], rest...)
	} else {
		o.backlog = append(o.backlog, bytes.Clone(rest))
	}
	o.size += len(rest)
	o.share.hold(o.size)
	return len(p), nil
}

// drain sends the backlog until it is empty or a write fails.
func (o *outbox) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.size > 0 && o.err == nil {
		next := o.backlog[0]
		o.backlog[0] = nil
		o.backlog = o.backlog[1:]
		o.mu.Unlock()
		err := o.deliver(next)
		o.mu.Lock()
		o.size -= len(next)
		if err != nil {
			o.err = err
			o.backlog = nil
			o.size = 0
		}
		o.share.hold(o.size)
	}
}

// deliver writes all of p, and puts off the deadline whenever the client has taken some of it.
func (o *outbox) deliver(p []byte) error {
	for len(p) > 0 {
		n, err := o.TCPConn.Write(p[:min(len(p), flushAt)])
		extended := o.extendDeadline()
		if extended && errors.Is(err, os.ErrDeadlineExceeded) {
			// The system wakes a writer only once much of its buffer is free, so
			// a slow client may have made room without ending the wait.
			n += writeNow(o.raw, p[n:])
			if n > 0 {
				err = nil
			}
		}
		if err != nil {
			return err
		}
		p = p[n:]
	}
	return nil
}

// extendDeadline gives the client more time if bePatient is in force, and reports whether it did.
func (o *outbox) extendDeadline() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.patience > 0 && o.TCPConn.SetWriteDeadline(time.Now().Add(o.patience)) == nil
}

// bePatient replaces the write deadline with one that passes only when the client takes nothing for so long.
func (o *outbox) bePatient(patience time.Duration) {
	o.mu.Lock()
	if !o.hurried {
		o.patience = patience
	}
	o.mu.Unlock()
	o.extendDeadline()
}

// hurry undoes bePatient, now and later, so that a slow client cannot keep the server from stopping.
func (o *outbox) hurry(timeLeft time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.patience > 0 {
		_ = o.TCPConn.SetWriteDeadline(time.Now().Add(timeLeft))
	}
	o.patience = 0
	o.hurried = true
}

// SetWriteDeadline does nothing, since Write never waits. TLS sets a deadline
// in the past after its closing message, which may still be in the backlog.
func (o *outbox) SetWriteDeadline(time.Time) error { return nil }

// checkBacklog returns an error if the backlog may not grow.
func (o *outbox) checkBacklog(limit int) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.size > limit:
		return fmt.Errorf("%w: more than %d bytes", errUnread, limit)
	case o.share.overdrawn():
		return errBuffers
	}
	return nil
}

// linger delivers the backlog and ends the stream of top, which is o or TLS over it.
// It discards input meanwhile: a client may be stuck in a write, and closing
// with unread input sends a reset that can destroy the last replies.
func (o *outbox) linger(top net.Conn, wait time.Duration) {
	_ = o.SetReadDeadline(time.Time{}) // The write deadline limits the wait.
	var discarding sync.WaitGroup
	discarding.Go(func() { _, _ = io.Copy(io.Discard, o.TCPConn) })
	o.draining.Wait()
	_ = top.(interface{ CloseWrite() error }).CloseWrite()
	o.draining.Wait() // TLS has just written its closing message.
	_ = o.SetReadDeadline(time.Now().Add(wait))
	discarding.Wait()
}
