package keytext

import (
	"fmt"
	"sync"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
)

// Hasher hashes as many of texts as fit in w, and returns their hashes. It stops with a
// *KeyError before a text that is not a key of the filter's kind. If t is not nil, it
// prefetches the keys' blocks there. Any goroutine may call it.
type Hasher func(w *core.Window, texts [][]byte, t *core.Table) ([]uint64, error)

// KeyError reports a text that is not a key of the filter's kind.
type KeyError struct {
	Text   string // the first 80 characters
	Reason error
}

func (e *KeyError) Error() string { return fmt.Sprintf("%q %v", e.Text, e.Reason) }

func (e *KeyError) Unwrap() error { return e.Reason }

func newKeyError(text []byte, reason error) error {
	return &KeyError{Text: fmt.Sprintf("%.80s", text), Reason: reason}
}

// NewHasher returns the hasher for a filter's keys. It takes a digest
// as its bytes or as its hexadecimal text, with nothing after it.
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

// parsing returns a hasher that parses each text to a key first.
func parsing[K core.Key](hashing file.Hashing, parse Parser[K]) (Hasher, error) {
	hasher, err := core.NewHasher[K](hashing)
	pool := &sync.Pool{New: func() any { return new([len(core.Window{})]K) }}
	return func(w *core.Window, texts [][]byte, t *core.Table) (_ []uint64, err error) {
		keys := pool.Get().(*[len(core.Window{})]K)
		defer pool.Put(keys)
		texts = texts[:min(len(texts), len(w))]
		for i, text := range texts {
			if keys[i], err = parse(text); err != nil {
				return hasher.Stage(w, keys[:i], t), newKeyError(text, err)
			}
		}
		return hasher.Stage(w, keys[:len(texts)], t), nil
	}, err
}
