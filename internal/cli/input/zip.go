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

// A zip's directory is at its end, so one from a pipe is held in memory.
const maxPipedZip = 512 << 20

func (s Source) unzip(r *Reader, whole *io.SectionReader) error {
	if whole == nil {
		data, err := io.ReadAll(io.LimitReader(r.Buffer, int64(s.pipedZip())+1))
		if err != nil {
			return err
		} else if len(data) > s.pipedZip() {
			return fmt.Errorf("a zip of more than %d MiB cannot be read from a pipe; name its file", s.pipedZip()>>20)
		}
		whole = io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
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
	case slices.ContainsFunc(files, func(f *zip.File) bool { return f.Name == "[Content_Types].xml" || f.Name == "mimetype" }):
		return errors.New("this is a spreadsheet or a document; save it as CSV")
	case len(files) != 1:
		return fmt.Errorf("this zip holds %d files; take the one to read with `unzip -p`", len(files))
	case files[0].Flags&1 != 0:
		return errors.New("this zip is encrypted; read it with `unzip -p`")
	}
	member, err := files[0].Open()
	if err == nil {
		r.From(explained{s, member})
		r.Stored = true
	}
	return err
}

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
