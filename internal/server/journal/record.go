package journal

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
)

// MaxRecord is the size of the largest record.
const MaxRecord = 16 << 20

// ErrDamaged reports a folder that cannot be trusted to hold all that was written.
var ErrDamaged = errors.New("damaged")

const (
	magic          = "BLMJRNL"
	version        = 1
	fileHeaderSize = len(magic) + 1
	frameSize      = 12

	// These flags share a word of the frame with the record's length.
	flagMore = 1 << 31 // The record counts only once a record without this flag follows.
	flagEnd  = 1 << 30 // The record is empty, and marks where the file was finished.
)

var (
	fileHeader = append([]byte(magic), version)
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian
)

// appendFramed appends a frame and then the record. The frame has a checksum of its
// own, because a damaged length would otherwise make the rest of the file look torn.
func appendFramed(dst, record []byte, flags uint32) []byte {
	dst = le.AppendUint32(dst, uint32(len(record))|flags)
	dst = le.AppendUint32(dst, crc32.Checksum(record, castagnoli))
	dst = le.AppendUint32(dst, crc32.Checksum(dst[len(dst)-8:], castagnoli))
	return append(dst, record...)
}

var errChecksum = errors.New("a record fails its checksum")

// readFramed reads one record into buf's memory.
func readFramed(r *bufio.Reader, buf []byte) (record []byte, flags uint32, err error) {
	frame, err := r.Peek(frameSize)
	if err != nil {
		return nil, 0, err
	}
	word := le.Uint32(frame)
	sum := le.Uint32(frame[4:])
	frameIsIntact := crc32.Checksum(frame[:8], castagnoli) == le.Uint32(frame[8:])
	_, _ = r.Discard(frameSize) // Peek has buffered these bytes.
	flags = word & (flagMore | flagEnd)
	size := int(word &^ flags)
	if !frameIsIntact || size > MaxRecord {
		return nil, 0, errChecksum
	}
	record = slices.Grow(buf[:0], size)[:size]
	if _, err := io.ReadFull(r, record); err != nil {
		return nil, 0, err
	}
	if crc32.Checksum(record, castagnoli) != sum {
		return nil, 0, errChecksum
	}
	return record, flags, nil
}

// extent is the part of a file that holds whole records and whole groups.
type extent struct {
	size     int64
	finished bool // it ends in an end mark
}

// readFileHeader reads the magic string and the version that begin every file.
func readFileHeader(r *bufio.Reader) error {
	head, err := r.Peek(fileHeaderSize)
	switch {
	case err != nil && !isEOF(err):
		return err
	case err != nil || !bytes.HasPrefix(head, []byte(magic)):
		return fmt.Errorf("%w: not a journal or snapshot", ErrDamaged)
	case !bytes.Equal(head, fileHeader):
		return fmt.Errorf("format %d needs a later release", head[len(magic)])
	}
	_, _ = r.Discard(fileHeaderSize) // Peek has buffered these bytes.
	return nil
}

// replay applies the records of one file. It stops without an error at a torn end.
func replay(src io.Reader, apply func(record []byte) error) (extent, error) {
	r := bufio.NewReaderSize(src, 64<<10)
	if err := readFileHeader(r); err != nil {
		return extent{}, err
	}

	whole := extent{size: int64(fileHeaderSize)}
	at := whole.size
	var group [][]byte // the records since whole ends
	var buf []byte
	for {
		record, flags, err := readFramed(r, buf)
		if err != nil {
			return whole, unlessTorn(err, r, whole.size)
		}
		at += int64(frameSize + len(record))
		if len(record) > 0 {
			group = append(group, record)
		}
		if flags&flagMore != 0 {
			buf = nil // The group keeps this record's memory.
			continue
		}
		for _, record := range group {
			if err := apply(record); err != nil {
				return whole, fmt.Errorf("the record at byte %d: %w", whole.size, err)
			}
		}
		buf = record
		group = group[:0]
		whole = extent{size: at, finished: flags&flagEnd != 0}
	}
}

// unlessTorn returns nil if an error from readFramed only means that the file ends here,
// perhaps in mid-record. A bad record with only zeros after it is such an end too, since
// a power cut can leave a file longer than the data that reached the disk.
func unlessTorn(err error, rest *bufio.Reader, at int64) error {
	if errors.Is(err, errChecksum) {
		err = skipZeros(rest)
		if err == nil {
			return fmt.Errorf("%w at byte %d: %w", ErrDamaged, at, errChecksum)
		}
	}
	if isEOF(err) {
		return nil
	}
	return err
}

func isEOF(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

// skipZeros reads up to the first byte that is not zero. It returns io.EOF if there is none.
func skipZeros(r *bufio.Reader) error {
	for {
		if c, err := r.ReadByte(); c != 0 || err != nil {
			return err
		}
	}
}

// replayFile is replay with errors that name the file. Only the newest journal may be torn.
func replayFile(path string, newest bool, apply func(record []byte) error) (size, torn int64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return 0, 0, err
	}
	whole, err := replay(f, apply)
	torn = info.Size() - whole.size
	if err == nil && !newest && (torn > 0 || !whole.finished) {
		err = fmt.Errorf("%w at byte %d: its end is missing or spoilt", ErrDamaged, whole.size)
	}
	if err != nil {
		return 0, 0, fmt.Errorf("%s: %w", path, err)
	}
	return whole.size, torn, nil
}
