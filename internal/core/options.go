package core

import (
	"crypto/rand"
	"encoding/binary"

	"github.com/bloomline/bloomline/internal/file"
)

// Option changes how a new filter hashes its keys.
type Option func(*file.Hashing)

// WithSeed fixes the seed.
func WithSeed(seed uint64) Option { return func(h *file.Hashing) { h.Seed = seed } }

// IgnoreCase folds the case of text keys.
func IgnoreCase() Option { return func(h *file.Hashing) { h.IgnoreCase = true } }

// HexKeys makes a filter of digests.
func HexKeys() Option { return func(h *file.Hashing) { h.Keys = file.Hex } }

// NewHashing returns the hashing of a new filter. The seed is random unless
// given, so that nobody can work out its false positives beforehand.
func NewHashing[K Key](opts []Option) (file.Hashing, error) {
	var seed [8]byte
	_, _ = rand.Read(seed[:]) // documented never to fail
	h := Apply(file.Hashing{Keys: formOf[K]().kind(), Seed: binary.LittleEndian.Uint64(seed[:])}, opts)
	switch {
	case h.Keys.Hashed() != formOf[K]().kind():
		return h, Invalid("hex keys are strings, byte slices or arrays")
	case h.IgnoreCase && h.Keys != file.Text:
		return h, Invalid("only text keys have a letter case to ignore")
	case h.Keys == file.Hex:
		h.Lengths = lengthsOf[K]()
	}
	return h, nil
}

// Apply returns h with the options applied. If that changes a stored filter's
// hashing, the caller asked for another filter than the one stored.
func Apply(h file.Hashing, opts []Option) file.Hashing {
	for _, opt := range opts {
		opt(&h)
	}
	return h
}
