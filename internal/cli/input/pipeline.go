package input

import (
	"errors"
	"io"
	"runtime"
	"sync"
)

// Worker handles one chunk at a time, keeping its results from Work to Commit.
type Worker interface {
	// Work runs at the same time as other workers' calls. The chunk is valid until Commit returns.
	Work(*Chunk) error
	// Commit runs alone and in the input's order. It also follows a failed Work,
	// so that the lines before a bad one take effect.
	Commit() error
}

// maxWorkers limits the workers, since more would only wait for their turns to read and commit.
const maxWorkers = 32

// Process hands r's chunks to workers on every core, and returns the first error
// in the input's order. A chunk is committed without waiting for more input.
// No worker is called after Process returns.
func (r *Reader) Process(newWorker func() Worker) error {
	n := min(runtime.GOMAXPROCS(0), maxWorkers)
	if !r.Stored {
		n++ // One worker may be waiting in a read.
	}
	p := &pipeline{input: r, done: make(chan struct{})}
	seats := make([]seat, n)
	for i := range seats {
		seats[i] = seat{read: make(turn, 1), commit: make(turn, 1)}
	}
	seats[0].read <- struct{}{}
	seats[0].commit <- struct{}{}
	for i := range seats {
		go p.run(newWorker(), seats[i], seats[(i+1)%n])
	}
	<-p.done
	// Wait for the calls of Work. A goroutine that is reading a silent pipe is
	// left behind, and sees that done is closed if its read ever returns.
	p.working.Lock()
	defer p.working.Unlock()
	if errors.Is(p.err, io.EOF) {
		return nil
	}
	return p.err
}

// The workers sit in a ring and pass two turns around it: one to read and one to commit.
// Each reads a chunk, passes on the first turn, works, commits, and passes on the second.
//
//	worker 0:  read  work......  commit  read  work...
//	worker 1:        read  work......    commit  read
//
// That keeps the input's order without a queue, and keeps a chunk on the core that read it.
type (
	turn chan struct{}
	seat struct{ read, commit turn }
)

type pipeline struct {
	input   *Reader       // guarded by the turn to read
	err     error         // set by the last to commit, before done closes
	done    chan struct{} // closed at the end of the input or on an error
	working sync.RWMutex  // is read-locked during each call of Work
}

func (p *pipeline) run(w Worker, own, next seat) {
	var chunk Chunk
	for p.await(own.read) {
		err := p.input.Next(&chunk)
		filled := err == nil
		if filled {
			next.read <- struct{}{}
			err = p.work(w, &chunk)
		}
		if !p.await(own.commit) {
			return
		}
		if filled {
			if commitErr := w.Commit(); commitErr != nil {
				err = commitErr
			}
		}
		if err != nil {
			p.err = err
			close(p.done)
			return
		}
		next.commit <- struct{}{}
	}
}

func (p *pipeline) await(t turn) bool {
	select {
	case <-t:
		return true
	case <-p.done:
		return false
	}
}

func (p *pipeline) work(w Worker, c *Chunk) error {
	p.working.RLock()
	defer p.working.RUnlock()
	select {
	case <-p.done:
		return nil
	default:
		return w.Work(c)
	}
}
