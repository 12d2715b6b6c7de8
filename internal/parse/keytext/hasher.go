package keytext

import (
	"fmt"
	"sync"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
)

// Hasher hashes as many of texts as fit in w, and returns their hashes. It stops
// with a *KeyError before one that is not of the filter's kind. If there is a
// table, it fetches their blocks meanwhile. Any goroutine may call it.
type Hasher func(w *core.Window, texts [][]byte, t *core.Table) ([]uint64, error)

// KeyError reports a text that is not a key of the filter's kind.
type KeyError struct {
	Text   string // its start
	Reason error
}

func (e *KeyError) Error() string { return fmt.Sprintf("%q %v", e.Text, e.Reason) }

func (e *KeyError) Unwrap() error { return e.Reason }

func newKeyError(text []byte, reason error) error {
	return &KeyError{fmt.Sprintf("%.80s", text), reason}
}

// NewHasher returns the hasher for a filter's keys. A digest may be its bytes or its text, with no note.
func NewHasher(hashing file.Hashing) (Hasher, error) {
	switch hashing.Keys {
	case file.Int:
		return parsing(hashing, Int)
	case file.IP:
		return parsing(hashing, IP)
	}
	hasher, err := core.NewHasher[[]byte](hashing)
	return func(w *core.Window, texts [][]byte, t *core.Table) ([]uint64, error) {
		return hasher.Stage(w, texts, t), nil
	}, err
}

func parsing[K core.Key](hashing file.Hashing, parse Parser[K]) (Hasher, error) {
	hasher, err := core.NewHasher[K](hashing)
	pool := &sync.Pool{New: func() any { return new([len(core.Window{})]K) }}
	return func(w *core.Window, texts [][]byte, t *core.Table) (_ []uint64, err error) {
		keys := pool.Get().(*[len(core.Window{})]K)
		defer pool.Put(keys)
		for i, text := range texts[:min(len(texts), len(w))] {
			if keys[i], err = parse(text); err != nil {
				return hasher.Stage(w, keys[:i], t), newKeyError(text, err)
			}
		}
		return hasher.Stage(w, keys[:min(len(texts), len(w))], t), nil
	}, err
}
