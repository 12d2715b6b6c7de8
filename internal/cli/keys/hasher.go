package keys

import (
	"errors"
	"slices"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/parse/keytext"
)

// Hasher hashes the keys of batches, for any goroutine.
type Hasher struct {
	kind file.KeyKind
	hash keytext.Hasher
}

// NewHasher returns the hasher for a filter's keys.
func NewHasher(hashing file.Hashing) (*Hasher, error) {
	h := &Hasher{kind: hashing.Keys}
	// Digests are decoded here, so the inner hasher takes them as plain bytes.
	hashing.Keys = hashing.Keys.Hashed()
	hashing.Lengths = 0
	var err error
	h.hash, err = keytext.NewHasher(hashing)
	return h, err
}

// Parses returns the test for Inputs.Parses.
func (h *Hasher) Parses() func([]byte) bool {
	switch h.kind {
	case file.Text:
		return nil
	case file.Hex:
		return beginsWithDigest
	}
	return func(key []byte) bool {
		_, err := h.hash(new(core.Window), [][]byte{key}, nil)
		return err == nil
	}
}

// Hashed gathers one goroutine's hashes.
type Hashed struct {
	Hashes  []uint64
	digests digests // of the last batch, if the keys are hex
}

// Hash appends the hashes of b's keys to out.Hashes, and treats b as Parse does.
// If fetch is not nil, it prefetches the keys' blocks of that table meanwhile.
func (h *Hasher) Hash(out *Hashed, b *Batch, fetch *core.Table, invalid *Invalid) error {
	if h.kind == file.Hex {
		err := out.digests.read(b, invalid)
		_ = h.hashAll(out, out.digests.decoded, fetch) // Any bytes are a key.
		return err
	}
	before := len(out.Hashes)
	for {
		parseErr := h.hashAll(out, b.Keys[len(out.Hashes)-before:], fetch)
		if parseErr == nil {
			return nil
		}
		if err := invalid.judge(b, len(out.Hashes)-before, errors.Unwrap(parseErr)); err != nil {
			out.Hashes = out.Hashes[:before+len(b.Keys)]
			return err
		}
	}
}

// hashAll appends the hashes of texts, up to the first that is not a key.
func (h *Hasher) hashAll(out *Hashed, texts [][]byte, fetch *core.Table) error {
	for len(texts) > 0 {
		n := len(out.Hashes)
		out.Hashes = slices.Grow(out.Hashes, BatchSize)
		hashes, err := h.hash((*core.Window)(out.Hashes[n:n+BatchSize]), texts, fetch)
		out.Hashes = out.Hashes[:n+len(hashes)]
		texts = texts[len(hashes):]
		if err != nil {
			return err
		}
	}
	return nil
}
