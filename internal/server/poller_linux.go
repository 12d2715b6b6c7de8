package server

import (
	"errors"
	"io"
	"net"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// loopDescriptors is how many a poller holds.
const loopDescriptors = 2

// poller tells which sockets have input.
type poller struct {
	epoll  int
	alarm  int // an eventfd, which interrupt makes ready
	events [maxReady]unix.EpollEvent
	fds    [maxReady]int
}

func newPoller() (p *poller, err error) {
	p = new(poller)
	if p.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, err
	}
	p.alarm, err = unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err == nil {
		err = p.add(p.alarm)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *poller) add(fd int) error {
	return unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
}

// remove cannot fail for a descriptor that was added.
func (p *poller) remove(fd int) { _ = unix.EpollCtl(p.epoll, unix.EPOLL_CTL_DEL, fd, nil) }

// ready returns descriptors that have input. If asked to, it waits for one, or for a signal.
func (p *poller) ready(wait bool) []int {
	timeout := 0
	if wait {
		timeout = -1
	}
	n, _ := unix.EpollWait(p.epoll, p.events[:], timeout)
	fds := p.fds[:max(n, 0)]
	for i := range fds {
		fds[i] = int(p.events[i].Fd)
	}
	return fds
}

// pause takes the kernel's shortest sleep, which is its timer slack of 50 µs. Go's timers are far coarser.
func pause() { _ = unix.Nanosleep(&unix.Timespec{Nsec: 1}, nil) }

// interrupt ends this wait and every later one.
func (p *poller) interrupt() { _, _ = unix.Write(p.alarm, []byte{1, 0, 0, 0, 0, 0, 0, 1}) }

func (p *poller) close() {
	_ = unix.Close(p.epoll)
	_ = unix.Close(p.alarm)
}

// detach takes a socket away from Go's own poller, which each packet would wake.
// It needs a second descriptor while it runs.
func detach(socket *outbox) (fd int, err error) {
	failed := socket.raw.Control(func(old uintptr) { fd, err = unix.FcntlInt(old, unix.F_DUPFD_CLOEXEC, 0) })
	err = errors.Join(failed, err)
	if err == nil {
		_ = socket.Close() // The duplicate keeps the connection open.
	}
	return fd, err
}

// attach gives a socket back to Go's poller, and closes fd. It too needs a second descriptor while it runs.
func attach(fd int) (*net.TCPConn, error) {
	socket := os.NewFile(uintptr(fd), "socket")
	defer socket.Close()
	conn, err := net.FileConn(socket)
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

// receive reads what has arrived on a socket. Like transmit it never waits, so it need not tell
// Go's scheduler. Their system calls are quicker than read and write, which pass through the
// file system's checks.
func receive(fd int, p []byte) (int, error) {
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVFROM,
		uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), unix.MSG_DONTWAIT, 0, 0)
	switch {
	case errno == unix.EAGAIN || errno == unix.EINTR:
		return 0, errNothingYet
	case errno != 0:
		return 0, errno
	case n == 0:
		return 0, io.EOF
	}
	return int(n), nil
}

// transmit writes as much as the socket takes at once. After an error it
// returns 0, and the session's goroutine meets the error again when it writes.
func transmit(fd int, p []byte) int {
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO,
		uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}
