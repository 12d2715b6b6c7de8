package input

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	progressDelay  = 500 * time.Millisecond // Work that ends sooner shows no bar.
	redrawInterval = 100 * time.Millisecond
)

// IsTerminal reports whether a reader or writer is a terminal.
func IsTerminal[Stream any](stream Stream) bool {
	f, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// Progress is a bar that counts the bytes written to it.
type Progress struct {
	mu     sync.Mutex // guards the fields below
	screen lateScreen
	bar    *progressbar.ProgressBar // nil without a terminal, and after Close
}

// lateScreen discards what is drawn before a given time. The bar itself runs
// from the start, because the speed that it shows would otherwise be wrong.
type lateScreen struct {
	terminal io.Writer
	from     time.Time
	drawn    bool
}

func (s *lateScreen) Write(b []byte) (int, error) {
	if time.Now().Before(s.from) {
		return len(b), nil
	}
	s.drawn = true
	return s.terminal.Write(b)
}

// NewProgress returns a bar for total bytes, or -1 if that is unknown.
// It draws nothing if terminal is nil.
func NewProgress(terminal io.Writer, label string, total int64) *Progress {
	p := &Progress{screen: lateScreen{terminal: terminal, from: time.Now().Add(progressDelay)}}
	if terminal == nil {
		return p
	}
	if total == 0 { // Files under /proc claim to be empty.
		total = -1
	}
	// The bar fits in 80 columns, because a line that wraps cannot be redrawn.
	p.bar = progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(&p.screen),
		progressbar.OptionSetDescription(fmt.Sprintf("%.16s", filepath.Base(label))),
		progressbar.OptionSetWidth(12),
		progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(redrawInterval),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish())
	return p
}

// Write counts b. It never fails: a bar that cannot be drawn is no reason to stop.
func (p *Progress) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Add(len(b))
	}
	return len(b), nil
}

// Close wipes the bar from the terminal.
func (p *Progress) Close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil && p.screen.drawn {
		err = p.bar.Clear()
	}
	p.bar = nil
	return err
}

// Load calls load with a reader of src that shows a bar for its size.
func (s Source) Load(src io.Reader, size int64, load func(io.Reader) error) error {
	bar := NewProgress(s.Progress, "reading", size)
	defer bar.Close()
	return load(io.TeeReader(shortReader{src}, bar))
}

// shortReader limits each read, which keeps a bar moving when a whole file is asked for at once.
type shortReader struct{ src io.Reader }

func (r shortReader) Read(p []byte) (int, error) { return r.src.Read(p[:min(len(p), 4<<20)]) }

// Save calls save with content that shows a bar as it is written. The bar goes
// on until save returns, since the wait for the disk is often the longer part.
func (s Source) Save(content io.WriterTo, save func(io.WriterTo) error) error {
	bar := NewProgress(s.Progress, "writing", -1)
	defer bar.Close()
	saved := make(chan struct{})
	defer close(saved)
	go func() {
		for {
			select {
			case <-saved:
				return
			case <-time.After(redrawInterval):
				_, _ = bar.Write(nil)
			}
		}
	}()
	return save(counted{content, bar})
}

// counted is content that advances a bar as it is written.
type counted struct {
	content io.WriterTo
	bar     *Progress
}

func (c counted) WriteTo(w io.Writer) (int64, error) {
	return c.content.WriteTo(io.MultiWriter(w, c.bar))
}

// WipeProgress clears the line for a message. A running bar comes back below it.
func WipeProgress(terminal io.Writer) {
	if terminal != nil {
		fmt.Fprintf(terminal, "\r%79s\r", "")
	}
}
