package cli

import (
	"fmt"
	"math/big"
	"strings"
)

// size is a flag for a number of bytes, such as 4GB, 1.5G or 512MiB.
type size uint64

func (s *size) UnmarshalText(text []byte) error {
	digits, unit := cutUnit(strings.ToLower(string(text)))
	bytes := parseAmount(digits, big.NewRat(unit, 1))
	if bytes < 1 || bytes >= 1<<56 {
		return fmt.Errorf("%q is not a size such as 4GB or 512MiB", text)
	}
	*s = size(bytes)
	return nil
}

// cutUnit splits a size in lower case, such as "512mib", into its number and the bytes in its unit.
func cutUnit(text string) (digits string, unit int64) {
	text = strings.TrimSuffix(text, "b")
	decimal, binary := int64(1), int64(1)
	for _, prefix := range []string{"k", "m", "g", "t"} {
		decimal *= 1000
		binary *= 1024
		if digits, ok := strings.CutSuffix(text, prefix); ok {
			return digits, decimal
		}
		if digits, ok := strings.CutSuffix(text, prefix+"i"); ok {
			return digits, binary
		}
	}
	return text, 1
}
