package file

import "fmt"

// Kind says what a file holds, and so what its sections mean.
type Kind uint8

// The numbers are stored in files.
const (
	Filter     Kind = 1
	Scalable   Kind = 2
	Counting   Kind = 3
	Blocklist  Kind = 4
	Static     Kind = 5
	Rolling    Kind = 6
	RedisBloom Kind = 7
)

func (k Kind) String() string {
	switch k {
	case Filter:
		return "filter"
	case Scalable:
		return "scalable filter"
	case Counting:
		return "counting filter"
	case Blocklist:
		return "blocklist"
	case Static:
		return "static filter"
	case RedisBloom:
		return "filter from RedisBloom"
	case Rolling:
		return "rolling filter"
	}
	return fmt.Sprintf("file of unknown kind %d", uint8(k))
}

// KeyKind says how a key becomes the bytes that are hashed.
type KeyKind uint8

// The numbers are stored in files.
const (
	Text KeyKind = 1
	Int  KeyKind = 2
	IP   KeyKind = 3
	Hex  KeyKind = 4 // digests, as their bytes or in hexadecimal
)

// Hashed returns the kind whose hash k has.
func (k KeyKind) Hashed() KeyKind {
	if k == Hex {
		return Text
	}
	return k
}

func (k KeyKind) String() string {
	switch k {
	case Text:
		return "text"
	case Int:
		return "int"
	case IP:
		return "ip"
	case Hex:
		return "hex"
	}
	return "none"
}
