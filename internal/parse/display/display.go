// Package display writes counts and names for the messages that the library and the command share.
package display

import (
	"strconv"
	"strings"
)

// Grouped writes a number with commas between its thousands.
func Grouped(n uint64) string {
	digits := strconv.FormatUint(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Name quotes a name that has a comma, or a character that a terminal might act on.
func Name(name string) string {
	if quoted := strconv.Quote(name); len(quoted) > len(name)+2 || strings.Contains(name, ",") {
		return quoted
	}
	return name
}
