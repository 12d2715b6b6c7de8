package kinds

import (
	"fmt"
	"io"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/kind"
)

// Typed is a store together with the hasher of its keys. It is the body of the public
// types, whose methods add only their documentation. The zero Typed acts as a closed one.
type Typed[K core.Key, S kind.Store] struct {
	// Plain has the hasher. It also has a table, and then answers lookups, if the store has one for that.
	Plain core.Filter[K]
	// Static answers lookups if the store is a static filter.
	Static core.StaticFilter[K]
	Store  S

	byText func(keys [][]byte, found []bool)
	source *file.File // nil unless it came from a file
	isSet  bool
}

// NewTyped returns ErrKeyKind unless K is the hashing's kind of key.
func NewTyped[K core.Key, S kind.Store](store S, hashing file.Hashing) (Typed[K, S], error) {
	hasher, err := core.NewHasher[K](hashing)
	if err != nil {
		return Typed[K, S]{}, err
	}
	access := store.Access()
	return Typed[K, S]{
		Plain:  core.NewFilter(hasher, access.Table),
		Static: core.StaticFilter[K]{Hasher: hasher, Table: access.Static},
		Store:  store,
		byText: access.ByText,
		isSet:  true,
	}, nil
}

// Opener makes a store of a file: a kind's View or Edit, or View for any kind.
type Opener[S kind.Store] = func(*file.File) (S, error)

// TypedOf returns the filter that open makes of a stored file. After an error the file is still open.
func TypedOf[K core.Key, S kind.Store](stored *file.File, open Opener[S]) (Typed[K, S], error) {
	store, err := openStore(stored, open)
	if err != nil {
		return Typed[K, S]{}, err
	}
	t, err := NewTyped[K](store, stored.Hashing)
	// Some kinds copy the file and close it. There is then no source whose state matters.
	if stored.Region.IsFile() || !stored.Region.Closed() {
		t.source = stored
	}
	return t, err
}

// typedOrClose is TypedOf for a file that nobody else holds, which it closes after an error.
func typedOrClose[K core.Key, S kind.Store](stored *file.File, open Opener[S]) (Typed[K, S], error) {
	t, err := TypedOf[K](stored, open)
	if err != nil {
		stored.Region.Close()
	}
	return t, err
}

// OpenTyped is TypedOf for the file at a path, which it maps.
func OpenTyped[K core.Key, S kind.Store](path string, opts []file.Option, open Opener[S]) (Typed[K, S], error) {
	stored, err := file.Open(path, opts...)
	if err != nil {
		return Typed[K, S]{}, err
	}
	t, err := typedOrClose[K](stored, open)
	return t, file.Named(path, err)
}

// BorrowTyped is TypedOf for a file that the caller holds, and does not change.
func BorrowTyped[K core.Key, S kind.Store](data []byte, opts []file.Option, open Opener[S]) (Typed[K, S], error) {
	stored, err := core.Borrow(data, opts...)
	if err != nil {
		return Typed[K, S]{}, err
	}
	return typedOrClose[K](stored, open)
}

// ReadTyped is TypedOf for the next file in a stream.
func ReadTyped[K core.Key, S kind.Store](r io.Reader, open Opener[S]) (Typed[K, S], error) {
	stored, err := file.Read(r)
	if err != nil {
		return Typed[K, S]{}, err
	}
	return typedOrClose[K](stored, open)
}

// Unmarshal replaces t by a copy of the filter in data, unless it fails.
func (t *Typed[K, S]) Unmarshal(data []byte, open Opener[S]) error {
	stored, err := file.Copy(data)
	if err != nil {
		return err
	}
	read, err := typedOrClose[K](stored, open)
	if err != nil {
		return err
	}
	*t = read
	return nil
}

// Err returns ErrClosed for the zero value, and otherwise nil.
func (t *Typed[K, S]) Err() error {
	if !t.isSet {
		return errZero
	}
	return nil
}

var errZero = fmt.Errorf("%w: it is a zero value, which was neither made nor read", file.ErrClosed)

// Hashing returns how keys are hashed. It is zero for the zero value, as Facts is.
func (t *Typed[K, S]) Hashing() file.Hashing {
	if !t.isSet {
		return file.Hashing{}
	}
	return t.Plain.Hashing()
}

// Facts describes the filter.
func (t *Typed[K, S]) Facts() kind.Facts {
	if !t.isSet {
		return kind.Facts{}
	}
	return t.Store.Facts()
}

// Info is Facts in the form of package blocked.
func (t *Typed[K, S]) Info() core.Info {
	if !t.isSet {
		return core.Info{}
	}
	facts, hashing := t.Facts(), t.Hashing()
	return core.Info{
		Capacity: facts.Capacity, Rate: facts.Rate, Bytes: facts.Bytes, Lines: facts.Lines(),
		Seed: hashing.Seed, IgnoreCase: hashing.IgnoreCase,
	}
}

// Fill estimates the count and the false-positive rate. It reads every bit.
func (t *Typed[K, S]) Fill() core.Fill {
	if !t.isSet {
		return core.Fill{Rate: 1}
	}
	return t.Store.Fill()
}

// WriteTo writes the filter's file.
func (t *Typed[K, S]) WriteTo(w io.Writer) (int64, error) {
	if !t.isSet {
		return 0, errZero
	}
	return t.Store.Write(w, t.Hashing(), 0)
}

// Intact fails unless the filter came from a file that is still open, and was not overwritten.
func (t *Typed[K, S]) Intact() error { return t.source.Intact() }

// Close gives the memory back, or lets go of the file.
func (t *Typed[K, S]) Close() error {
	if !t.isSet {
		return nil
	}
	return t.Store.Close()
}
