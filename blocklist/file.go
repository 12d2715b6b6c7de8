package blocklist

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/bloomline/bloomline/internal/exact/addrset"
	"github.com/bloomline/bloomline/internal/exact/nameset"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/mmap"
)

// The sections of a file, which docs/format.md describes.
const (
	sectionSummary    = 0
	sectionBans       = 1
	sectionIPv4       = 2
	sectionIPv6       = sectionIPv4 + addrset.Sections4
	sectionNames      = sectionIPv6 + addrset.Sections6
	sectionAllow4     = sectionNames + nameset.Sections
	sectionAllow6     = sectionAllow4 + 1
	sectionAllowNames = sectionAllow6 + 1
	sectionLists      = sectionAllowNames + nameset.Sections // IPv4, then IPv6, for each list
)

const (
	maxLists   = 4096
	maxSummary = 16 << 20
	// Up to this size a private copy is cheap, and spares every lookup the
	// guard against a file that is cut or overwritten under its mapping.
	maxCopied = 32 << 20
)

// summary is a file's first section.
type summary struct {
	Total     Coverage   `json:"total"`
	Lists     []ListInfo `json:"lists"`
	Allowlist Coverage   `json:"allowlist"`
	// The lists whose sections hold the listed addresses that they lack.
	Inverted4 int `json:"inverted_ipv4"`
	Inverted6 int `json:"inverted_ipv6"`
}

// Open reads a blocklist file into private memory, so nothing that is done to the
// file afterwards can change an answer. To follow a file as it is replaced, pass
// Open to [mmap.Follow].
//
// Its errors are the system's, [mmap.ErrMagic], [mmap.ErrVersion], [mmap.ErrKind],
// [mmap.ErrTruncated], [mmap.ErrChecksum], [mmap.ErrMalformed] and [mmap.ErrTooLarge].
func Open(path string, opts ...mmap.Option) (*Set, error) {
	return open(path, append(slices.Clip(opts), copyUpTo(math.MaxUint64)))
}

// OpenMapped is [Open], except that it maps a file of more than 32 MiB, so that
// processes share it. If that file is cut or overwritten in place the set can rule
// nothing out: all is listed, on the list [Unknown], and [Set.Intact] says why.
// Its errors are those of [Open].
func OpenMapped(path string, opts ...mmap.Option) (*Set, error) {
	return open(path, append([]mmap.Option{copyUpTo(maxCopied)}, opts...))
}

func copyUpTo(size uint64) mmap.Option { return func(o *file.Options) { o.CopyUpTo = size } }

func open(path string, opts []mmap.Option) (*Set, error) {
	f, err := file.Open(path, opts...)
	if err != nil {
		return nil, err
	}
	set, err := load(f)
	return set, file.Named(path, err)
}

// Read reads a blocklist into memory. Its errors are those of r and of [Open].
func Read(r io.Reader) (*Set, error) {
	f, err := file.Read(r)
	if err != nil {
		return nil, err
	}
	return load(f)
}

// load takes over f, and closes it on an error.
func load(f *file.File) (*Set, error) {
	if err := f.Expect(file.Blocklist); err != nil {
		return nil, errors.Join(err, f.Region.Close())
	}
	s := &Set{file: f, mapped: f.Region.IsFile(), bans: new(banTable)}
	if err := mem.Guard(s.openTables); err != nil {
		err = fmt.Errorf("%w: %w", file.ErrMalformed, err)
		return nil, errors.Join(err, f.Region.Close())
	}
	return s, nil
}

func (s *Set) openTables() error {
	sections, seed, region := s.file.Sections, s.file.Seed, s.file.Region
	if s.file.Live {
		return errors.New("it has no checksum")
	}
	if len(sections) < sectionLists {
		return errors.New("sections are missing")
	}
	if err := s.summary.decode(sections[sectionSummary]); err != nil {
		return err
	}
	// A table of the lists' exceptions follows only if they have any.
	extra := len(sections) - sectionLists - 2*len(s.summary.Lists)
	if extra != 0 && extra != nameset.Sections {
		return errors.New("the summary and the sections disagree on the number of lists")
	}
	var errs [6]error
	if extra > 0 {
		s.exceptions, errs[5] = nameset.Open(sections[len(sections)-extra:], seed, region)
	}
	s.savedBans, errs[0] = decodeBans(sections[sectionBans])
	s.v4, errs[1] = addrset.OpenTable4(sections[sectionIPv4:], seed, region)
	s.v6, errs[2] = addrset.OpenTable6(sections[sectionIPv6:], seed, region)
	s.names, errs[3] = nameset.Open(sections[sectionNames:], seed, region)
	s.allowedNames, errs[4] = nameset.Open(sections[sectionAllowNames:], seed, region)
	if !s.mapped {
		s.screen = s.v4.Screen(s.savedBans.appendTo(nil))
	}
	return errors.Join(errs[:]...)
}

func (s *summary) decode(section []byte) error {
	if len(section) > maxSummary || !isModest(section) {
		return errors.New("the summary is too long")
	}
	if err := json.Unmarshal(section, s); err != nil {
		return fmt.Errorf("the summary: %w", err)
	}
	valid := s.Total.valid() && s.Allowlist.valid()
	for _, list := range s.Lists {
		valid = valid && list.valid()
	}
	if !valid {
		return errors.New("the summary has an impossible number of IPv6 addresses")
	}
	return nil
}

// isModest refuses JSON that would be costly to decode: a number of a million
// digits takes quadratic time, and millions of empty lists take gigabytes.
func isModest(text []byte) bool {
	const (
		maxTokens = 32 * maxLists
		maxDigits = len("340282366920938463463374607431768211456") // all of IPv6
	)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for range maxTokens {
		token, err := decoder.Token()
		if err != nil {
			return true // the end, or an error that decoding will report
		}
		if number, ok := token.(json.Number); ok && len(number) > maxDigits {
			return false
		}
	}
	return false
}

// WriteTo writes the set, bans included, as a blocklist file. [mmap.Save] does so atomically.
// Its errors are those of w and of [Set.Intact].
func (s *Set) WriteTo(w io.Writer) (int64, error) {
	if err := s.Intact(); err != nil {
		return 0, err
	}
	sections := slices.Clone(s.file.Sections)
	sections[sectionBans] = encodeBans(s.banned())
	n, err := file.Write(w, s.file.Header, sections, s.file.Region)
	if err == nil {
		err = s.Intact()
	}
	return n, err
}
