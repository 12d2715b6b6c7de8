package guava

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
)

const (
	headerSize = 6
	chunkWords = 8 << 10
)

var (
	// ErrMalformed means that the bytes were not written by BloomFilter.writeTo.
	ErrMalformed = errors.New("not a Guava filter")
	// ErrTruncated means that there are fewer bytes than the header promises.
	ErrTruncated = errors.New("truncated Guava filter")
)

// Read is Guava's BloomFilter.readFrom. It reads no byte past the filter's end.
// Memory grows with the bytes that arrive, whatever the header claims.
//
// It returns r's error, [ErrMalformed], [ErrTruncated], or [ErrInvalid] for a zero Funnel.
func Read[K any](r io.Reader, funnel Funnel[K]) (*Filter[K], error) {
	shape, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	return readWords(r, funnel, shape, chunkWords)
}

// ReadFile reads a file that holds one filter and nothing else. It compares the
// header with the file's size before it allocates.
//
// It returns an [io/fs.PathError], or one of the errors of [Read].
func ReadFile[K any](path string, funnel Funnel[K]) (*Filter[K], error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	f, err := readWhole(file, funnel)
	if errors.Is(err, ErrMalformed) || errors.Is(err, ErrTruncated) {
		err = fmt.Errorf("%s: %w", path, err) // the others name the file already
	}
	return f, err
}

func readWhole[K any](file *os.File, funnel Funnel[K]) (*Filter[K], error) {
	stat, err := file.Stat()
	if err != nil {
		return nil, err
	}
	shape, err := readHeader(file)
	if err != nil {
		return nil, err
	}
	reserve := chunkWords
	if stat.Mode().IsRegular() { // a pipe has no size
		if err := shape.checkSize(stat.Size()); err != nil {
			return nil, err
		}
		reserve = shape.wordCount()
	}
	f, err := readWords(file, funnel, shape, reserve)
	if err != nil {
		return nil, err
	}
	extra, err := io.Copy(io.Discard, io.LimitReader(file, 1))
	if err != nil {
		return nil, err
	}
	if err := shape.checkSize(shape.fileSize() + extra); err != nil {
		return nil, err
	}
	return f, nil
}

func (s Info) wordCount() int  { return int(s.Bits / 64) }
func (s Info) fileSize() int64 { return headerSize + int64(s.Bits/8) }

func (s Info) checkSize(size int64) error {
	switch want := s.fileSize(); {
	case size < want:
		return fmt.Errorf("%w: the header promises %d bytes, and there are %d", ErrTruncated, want, size)
	case size > want:
		return fmt.Errorf("%w: the header promises %d bytes, and more follow", ErrMalformed, want)
	}
	return nil
}

func isShort(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

func readHeader(r io.Reader) (Info, error) {
	var header [headerSize]byte
	n, err := io.ReadFull(r, header[:])
	if isShort(err) {
		return Info{}, fmt.Errorf("%w: the header takes %d bytes, and there are %d", ErrTruncated, headerSize, n)
	}
	if err != nil {
		return Info{}, err
	}
	words := binary.BigEndian.Uint32(header[2:])
	shape := Info{Strategy: Strategy(header[0]), Hashes: int(header[1]), Bits: uint64(words) * 64}
	switch {
	case header[0] == 0xac && header[1] == 0xed:
		return Info{}, fmt.Errorf("%w: this is Java serialization; save the filter with its writeTo method",
			ErrMalformed)
	case shape.Strategy > Mitz64:
		return Info{}, fmt.Errorf("%w: the first byte is %#02x, where a strategy is 0 or 1", ErrMalformed, header[0])
	case shape.Hashes == 0:
		return Info{}, fmt.Errorf("%w: the header has 0 hash functions", ErrMalformed)
	case words == 0 || words > maxWords:
		return Info{}, fmt.Errorf("%w: the header has %d words, outside 1 to %d", ErrMalformed, int32(words), maxWords)
	}
	return shape, nil
}

// readWords starts with a capacity of reserve words, and doubles it as it fills.
func readWords[K any](r io.Reader, funnel Funnel[K], shape Info, reserve int) (*Filter[K], error) {
	if funnel.hash == nil {
		return nil, errZeroFunnel
	}
	total := shape.wordCount()
	words := make([]atomic.Uint64, 0, min(total, reserve))
	buf := make([]byte, 8*min(total, chunkWords))
	for have := 0; have < total; have = len(words) {
		count := min(total-have, chunkWords)
		n, err := io.ReadFull(r, buf[:8*count])
		if isShort(err) {
			return nil, shape.checkSize(headerSize + 8*int64(have) + int64(n))
		}
		if err != nil {
			return nil, err
		}
		if have+count > cap(words) {
			words = slices.Grow(words, min(have, total-have))
		}
		words = words[:have+count]
		for i := range count {
			words[have+i].Store(binary.BigEndian.Uint64(buf[8*i:]))
		}
	}
	return &Filter[K]{funnel: funnel, shape: shape, words: words}, nil
}

// WriteTo is Guava's writeTo. Every key added before the call is written.
// It returns w's error, or [ErrInvalid] for a zero Filter.
func (f *Filter[K]) WriteTo(w io.Writer) (written int64, err error) {
	if f.words == nil {
		return 0, errZeroFilter
	}
	buf := []byte{byte(f.shape.Strategy), byte(f.shape.Hashes)}
	buf = binary.BigEndian.AppendUint32(buf, uint32(len(f.words)))
	for chunk := range slices.Chunk(f.words, chunkWords) {
		for i := range chunk {
			buf = binary.BigEndian.AppendUint64(buf, chunk[i].Load())
		}
		n, err := w.Write(buf)
		written += int64(n)
		if err != nil {
			return written, err
		}
		buf = buf[:0]
	}
	return written, nil
}
