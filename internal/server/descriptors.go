package server

// The limit on open files is shared out at the start, so that a full server can
// still save. Each client gets one descriptor, and borrows any other that it needs.
const (
	// ownDescriptors are kept for the listener, the journal, a snapshot and the loading of served files.
	ownDescriptors = 28
	// spareCount is how many descriptors the sessions can borrow at a time.
	spareCount = 4
)

// clientDescriptors returns how many descriptors are left for the clients' sockets.
func clientDescriptors() int {
	return freeDescriptors() - ownDescriptors - spareCount - loopDescriptors*loopCount()
}

// spareDescriptors is a semaphore. A session holds it for the moment in which it has a second descriptor open.
type spareDescriptors chan struct{}

func newSpareDescriptors() spareDescriptors { return make(spareDescriptors, spareCount) }

func (s spareDescriptors) borrow()   { s <- struct{}{} }
func (s spareDescriptors) giveBack() { <-s }
