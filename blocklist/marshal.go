package blocklist

import (
	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
)

// MarshalBinary returns the bytes of the set's file, bans included. Its errors are those of [Set.Intact].
func (s Set) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// AppendBinary appends the bytes of the set's file. Its errors are those of [Set.Intact].
func (s Set) AppendBinary(b []byte) ([]byte, error) { return core.AppendBinary(b, &s) }

// UnmarshalBinary makes s a copy of the blocklist in data, which it verifies. No
// other goroutine may use s meanwhile. After an error, which is one of those
// of [Open], s is as it was.
func (s *Set) UnmarshalBinary(data []byte) error {
	f, err := file.Copy(data)
	if err != nil {
		return err
	}
	loaded, err := load(f)
	if err == nil {
		*s = *loaded
	}
	return err
}

// MarshalText returns the set's file in base64, as encoding/json writes it.
// Its errors are those of [Set.Intact].
func (s Set) MarshalText() ([]byte, error) { return core.MarshalText(&s) }

// UnmarshalText is UnmarshalBinary for what MarshalText wrote. Other text gives mmap.ErrMagic.
func (s *Set) UnmarshalText(text []byte) error { return core.UnmarshalText(text, s) }
