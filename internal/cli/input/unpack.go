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

// decoders serve one input after another, or their windows would pile up as garbage.
type decoders struct {
	zstd *zstd.Decoder
	xz   *xz.Reader
}

func (s Source) newDecoders() (d decoders, err error) {
	if d.xz, err = xz.NewReader(nil, s.window()); err == nil {
		// With a concurrency of 1 the decoder starts no goroutine and needs no Close.
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(s.window())))
	}
	return d, err
}

// window is the most that each of the two decoders may take.
func (s Source) window() uint32 { return uint32(s.within(maxWindow, 2)) }

// pipedZip allows for the copies that a growing buffer leaves behind.
func (s Source) pipedZip() int { return int(s.within(maxPipedZip, 4)) }

func (s Source) within(size, copies uint64) uint64 {
	if s.Memory == 0 {
		return size
	}
	return min(size, s.Memory/copies)
}

// Formats that would otherwise pass for lines of nonsense.
var foreignFormats = []struct{ magic, name string }{
	{"\x04\x22\x4d\x18", "lz4"},
	{"7z\xbc\xaf\x27\x1c", "7z"},
	{"\x89BLOOM", "Bloomline's own binary"},
}

// unpack goes by the first bytes and not the name, since feeds call a zip .gz.
// whole is the input's file, or nil if it is a pipe.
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
		unpacked, err = shared.zstd, shared.zstd.Reset(r.Buffer)
	case r.Begins(xzMagic):
		unpacked, err = shared.xz, shared.xz.Reset(r.Buffer)
	case r.Begins(bzip2Magic, emptyBzip2Magic):
		unpacked = bzip2.NewReader(r.Buffer)
	}
	if err != nil {
		return err
	} else if unpacked != nil {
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
		return fmt.Errorf("this zstd data needs more than %d MiB to unpack; pipe it through `zstd -dc --long=31`", s.window()>>20)
	case errors.Is(err, xz.ErrMemlimit):
		return fmt.Errorf("this xz data needs more than %d MiB to unpack; pipe it through `xz -dc`", s.window()>>20)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, xz.ErrBuf):
		return errors.New("the compressed data is cut short")
	}
	return err
}
