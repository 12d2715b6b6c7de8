package file

import (
	"io/fs"
	"os"

	"github.com/bloomline/bloomline/internal/file/disk"
)

// Stamp is a summary of the file at a path. Comparing two shows whether it has changed.
type Stamp struct {
	info    fs.FileInfo // nil if the path could not be read
	trailer uint64
	// Orphan says that the path leads to a file that has no name any more, as a
	// bind mount of a single file does once that has been replaced.
	Orphan bool
}

// StampOf returns the present state of a path.
func StampOf(path string) Stamp {
	first, err := os.Stat(path)
	if err != nil || !first.Mode().IsRegular() {
		return Stamp{} // opening a pipe would block
	}
	fd, err := os.Open(path)
	if err != nil {
		return Stamp{}
	}
	defer fd.Close()
	info, err := fd.Stat()
	if err != nil {
		return Stamp{}
	}
	trailer, _ := readTrailer(fd, info.Size()) // a file too short for one has the trailer 0
	// Any file can be deleted while we look at it. Only an orphan can be opened after that.
	orphan := disk.IsDeleted(first) && disk.IsDeleted(info) && os.SameFile(first, info)
	return Stamp{info: info, trailer: trailer, Orphan: orphan}
}

// Live reports whether the file bore the shared writers' mark.
func (s Stamp) Live() bool { return s.trailer == liveMark }

// Size returns the file's length.
func (s Stamp) Size() uint64 {
	if s.info == nil {
		return 0
	}
	return uint64(s.info.Size())
}

// Same reports whether a file opened at s is still the one at t. A live file
// changes all the time, but its mapping shows that.
func (s Stamp) Same(t Stamp) bool {
	if s.info == nil || t.info == nil {
		return s.info == t.info
	}
	if s.trailer != t.trailer || s.Orphan != t.Orphan {
		return false
	}
	isSameLiveFile := s.Live() && os.SameFile(s.info, t.info) && s.Size() == t.Size()
	return isSameLiveFile || disk.Unchanged(s.info, t.info)
}
