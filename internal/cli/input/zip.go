package input

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxPipedZip limits a zip from a pipe, which must be held in memory because its directory is at its end.
const maxPipedZip = 512 << 20

// bufferZip reads all of a piped zip into memory.
func (s Source) bufferZip(pipe io.Reader) (*io.SectionReader, error) {
	limit := s.pipedZipLimit()
	data, err := io.ReadAll(io.LimitReader(pipe, int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(data) > limit {
		return nil, fmt.Errorf("a zip of more than %d MiB cannot be read from a pipe; name its file", limit>>20)
	}
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), nil
}

// unzip makes r read the one file in a zip. whole is the zip's own file, or nil for a pipe.
func (s Source) unzip(r *Reader, whole *io.SectionReader) (err error) {
	if whole == nil {
		if whole, err = s.bufferZip(r.Buffer); err != nil {
			return err
		}
	}
	archive, err := zip.NewReader(whole, whole.Size())
	if err != nil {
		return fmt.Errorf("the zip is damaged or cut short: %w", err)
	}
	if !beginsAtStart(archive, whole) || !endsAtEnd(archive, whole) {
		return errors.New("this is a zip joined to another file; give each as an input of its own")
	}
	files := slices.DeleteFunc(archive.File, func(f *zip.File) bool {
		return f.FileInfo().IsDir() || strings.HasPrefix(f.Name, "__MACOSX/")
	})
	switch {
	case slices.ContainsFunc(files, marksDocument):
		return errors.New("this is a spreadsheet or a document; save it as CSV")
	case len(files) != 1:
		return fmt.Errorf("this zip holds %d files; take the one to read with `unzip -p`", len(files))
	case files[0].Flags&1 != 0:
		return errors.New("this zip is encrypted; read it with `unzip -p`")
	}
	member, err := files[0].Open()
	if err != nil {
		return err
	}
	r.From(explained{s, member})
	r.Stored = true
	return nil
}

// marksDocument reports whether f is the entry that every Office or OpenDocument file has.
func marksDocument(f *zip.File) bool { return f.Name == "[Content_Types].xml" || f.Name == "mimetype" }

// beginsAtStart reports whether the entry at the start of the input is one of the
// archive's. Of zips that were joined, package zip finds only the last.
func beginsAtStart(archive *zip.Reader, whole *io.SectionReader) bool {
	const atNameSize, atExtraSize, headerSize = 26, 28, 30
	var header [headerSize]byte
	if _, err := whole.ReadAt(header[:], 0); err != nil {
		return false
	}
	nameSize := binary.LittleEndian.Uint16(header[atNameSize:])
	extraSize := binary.LittleEndian.Uint16(header[atExtraSize:])
	return slices.ContainsFunc(archive.File, func(f *zip.File) bool {
		offset, err := f.DataOffset()
		return err == nil && offset == headerSize+int64(nameSize)+int64(extraSize)
	})
}

// endsAtEnd reports whether only padding follows the archive's last record.
// Package zip looks back for that record, past whatever was appended.
func endsAtEnd(archive *zip.Reader, whole *io.SectionReader) bool {
	const signature, recordSize, searched = "PK\x05\x06", 22, 128 << 10
	tail := make([]byte, min(whole.Size(), searched))
	if _, err := whole.ReadAt(tail, whole.Size()-int64(len(tail))); err != nil {
		return false
	}
	end := bytes.LastIndex(tail, []byte(signature)) + recordSize + len(archive.Comment)
	return len(bytes.Trim(tail[min(end, len(tail)):], "\x00\r\n")) == 0
}
