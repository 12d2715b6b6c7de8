package input

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"github.com/bloomline/bloomline/internal/parse/lines"
)

// maxWindow is the zstd program's own limit. It also bounds xz's dictionary, and
// so what a small input can make us allocate.
const maxWindow = 128 << 20

// The bytes that each format begins with, in which "?" stands for any byte.
const (
	zipMagic        = "PK\x03\x04"
	gzipMagic       = "\x1f\x8b"
	zstdMagic       = "\x28\xb5\x2f\xfd"
	pzstdMagic      = "\x50\x2a\x4d\x18"
	xzMagic         = "\xfd7zXZ\x00"
	bzip2Magic      = "BZh?1AY&SY"
	emptyBzip2Magic = "BZh?\x17rE8P\x90"
)

// BeginsArchive reports whether data begins as a compressed input does.
func BeginsArchive(data []byte) bool {
	var r lines.Reader
	r.From(bytes.NewReader(data))
	return r.Begins(zipMagic, gzipMagic, zstdMagic, pzstdMagic, xzMagic, bzip2Magic)
}

// decoders are reused for one input after another, because their large windows would pile up as garbage.
type decoders struct {
	zstd *zstd.Decoder
	xz   *xz.Reader
}

func (s Source) newDecoders() (d decoders, err error) {
	if d.xz, err = xz.NewReader(nil, s.windowLimit()); err != nil {
		return d, err
	}
	// With a concurrency of 1 the decoder starts no goroutine and needs no Close.
	d.zstd, err = zstd.NewReader(nil,
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(s.windowLimit())))
	return d, err
}

// windowLimit returns the most memory that each of the two decoders may take.
func (s Source) windowLimit() uint32 { return uint32(s.fitMemory(maxWindow, 2)) }

// pipedZipLimit returns the size of the largest zip that is read from a pipe.
// It allows for the copies that a growing buffer leaves behind.
func (s Source) pipedZipLimit() int { return int(s.fitMemory(maxPipedZip, 4)) }

// fitMemory lowers a size so that the given number of copies fit in s.Memory.
func (s Source) fitMemory(size, copies uint64) uint64 {
	if s.Memory == 0 {
		return size
	}
	return min(size, s.Memory/copies)
}

// foreignFormats are refused by name, because they would otherwise be read as lines of nonsense.
var foreignFormats = []struct{ magic, name string }{
	{"\x04\x22\x4d\x18", "lz4"},
	{"7z\xbc\xaf\x27\x1c", "7z"},
	{"\x89BLOOM", "Bloomline's own binary"},
}

// unpack makes r read the decompressed content. It goes by the first bytes and not by the
// name, since some feeds name a zip file .gz. whole is the input's file, or nil for a pipe.
func (s Source) unpack(r *Reader, shared decoders, whole *io.SectionReader) (err error) {
	if r.Begins(zipMagic) {
		if err := s.unzip(r, whole); err != nil {
			return err
		}
	}
	var unpacked io.Reader
	switch {
	case r.Begins(gzipMagic):
		unpacked, err = gzip.NewReader(r.Buffer)
	case r.Begins(zstdMagic, pzstdMagic):
		err = shared.zstd.Reset(r.Buffer)
		unpacked = shared.zstd
	case r.Begins(xzMagic):
		err = shared.xz.Reset(r.Buffer)
		unpacked = shared.xz
	case r.Begins(bzip2Magic, emptyBzip2Magic):
		unpacked = bzip2.NewReader(r.Buffer)
	}
	if err != nil {
		return err
	}
	if unpacked != nil {
		r.From(explained{s, unpacked})
	}
	for _, format := range foreignFormats {
		if r.Begins(format.magic) {
			return fmt.Errorf("this is %s data; give plain text, gzip, zstd, xz, bzip2 or zip", format.name)
		}
	}
	return nil
}

// explained puts a decompressor's errors in a user's words.
type explained struct {
	source   Source
	unpacked io.Reader
}

func (e explained) Read(p []byte) (int, error) {
	n, err := e.unpacked.Read(p)
	return n, e.source.explain(err)
}

func (s Source) explain(err error) error {
	switch {
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("this zstd data needs more than %d MiB to unpack; pipe it through `zstd -dc --long=31`",
			s.windowLimit()>>20)
	case errors.Is(err, xz.ErrMemlimit):
		return fmt.Errorf("this xz data needs more than %d MiB to unpack; pipe it through `xz -dc`",
			s.windowLimit()>>20)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, xz.ErrBuf):
		return errors.New("the compressed data is cut short")
	}
	return err
}
