package counting

import (
	"io"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/kinds/counting"
	"github.com/bloomline/bloomline/mmap"
)

// Reader is a counting filter without its adds and removals. It is safe for
// concurrent use.
type Reader[K blocked.Key] struct {
	plain core.Filter[K] // over the table's bits
	table *counting.Table
	file  *file.File // nil unless it came from Open
}

// Open maps a counting filter's file for lookups. It can be given to mmap.Follow.
func Open[K blocked.Key](path string, opts ...mmap.Option) (*Reader[K], error) {
	stored, err := file.Open(path, opts...)
	if err != nil {
		return nil, err
	}
	r := &Reader[K]{file: stored}
	if err := r.load(stored, counting.View); err != nil {
		return nil, file.Named(path, err)
	}
	return r, nil
}

// load takes charge of the stored file, and closes it unless the table lies in it.
func (r *Reader[K]) load(stored *file.File, open func(*file.File) (*counting.Table, error)) error {
	table, err := open(stored)
	if err == nil {
		err = r.init(table, stored.Hashing)
	}
	if err != nil || table.Bits().Region() != stored.Region {
		stored.Region.Close()
	}
	return err
}

// init changes nothing if it fails.
func (r *Reader[K]) init(table *counting.Table, hashing file.Hashing) error {
	hasher, err := core.NewHasher[K](hashing)
	if err == nil {
		r.table, r.plain.Table, r.plain.Hasher = table, table.Bits(), hasher
	}
	return err
}

// Contains reports whether a key may be present. False is certain.
func (r *Reader[K]) Contains(key K) bool { return r.plain.Contains(key) }

// ContainsBatch sets found[i] to Contains(keys[i]) and returns how many are
// true. It panics if found is shorter than keys.
func (r *Reader[K]) ContainsBatch(keys []K, found []bool) int {
	return r.plain.ContainsBatch(keys, found)
}

// Info describes the filter. Its Bytes include the counters.
func (r *Reader[K]) Info() blocked.Info {
	info := blocked.Info(r.plain.Info())
	if r.table != nil {
		info.Bytes = r.table.Size()
	}
	return info
}

// EstimatedCount estimates how many distinct keys are present. It reads every bit.
func (r *Reader[K]) EstimatedCount() uint64 { return r.plain.Fill().Count }

// EstimatedRate estimates the present false-positive rate. It reads every bit.
func (r *Reader[K]) EstimatedRate() float64 { return r.plain.Fill().Rate }

// WriteTo writes the filter's file, as mmap.Save needs.
func (r *Reader[K]) WriteTo(w io.Writer) (int64, error) {
	if r.table == nil {
		return r.plain.WriteTo(w) // which says that it is a zero value
	}
	return r.table.Write(w, r.table.Header(r.plain.Hashing()))
}

// Plain exports the filter without its counters, in half the size or less, for
// mmap.Save to write and mmap.Open or blocked.Read to read. Each write has
// every key that is present throughout it.
func (r *Reader[K]) Plain() io.WriterTo { return plain{&r.plain} }

// plain hides the methods that would change bits behind their counters' back.
type plain struct{ io.WriterTo }

// MarshalText returns the file in base64, for a [Filter] to unmarshal.
func (r Reader[K]) MarshalText() ([]byte, error) { return core.MarshalText(&r) }

// Intact is [mmap.Reader.Intact].
func (r *Reader[K]) Intact() error { return r.file.Intact() }

// Close gives a large filter's memory back now, without waiting for the garbage
// collector. Every key may then be present.
func (r *Reader[K]) Close() error {
	if r.table == nil {
		return nil
	}
	return r.table.Close()
}
