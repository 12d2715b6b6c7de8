package cli

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bloomline/bloomline/internal/parse/display"
)

// decimal matches a number in a flag. The exponent is short, so that a number is cheap to work out exactly.
var decimal = regexp.MustCompile(`^(\d+(_\d+)*(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?$`)

func parseDecimal(text string) (*big.Rat, bool) {
	if !decimal.MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(strings.ReplaceAll(text, "_", ""))
}

// parseAmount returns a number times its unit, or 0 if the text is no number.
func parseAmount(text string, unit *big.Rat) float64 {
	value, ok := parseDecimal(strings.TrimSpace(text))
	if !ok {
		return 0
	}
	amount, _ := value.Mul(value, unit).Float64()
	return amount
}

// number is a flag for a whole number, such as 1000000, 1_000_000 or 1e6.
type number uint64

func (n *number) UnmarshalText(text []byte) error {
	value, ok := parseDecimal(string(text))
	if !ok || !value.IsInt() || !value.Num().IsUint64() {
		return fmt.Errorf("%q is not a whole number from 0 to 2^64-1, such as 1000000, 1_000_000 or 1e6", text)
	}
	*n = number(value.Num().Uint64())
	return nil
}

// rate is a flag for a false-positive rate, such as 0.001, 1e-3 or 0.1%.
type rate float64

func (r *rate) UnmarshalText(text []byte) error {
	digits, percent := strings.CutSuffix(string(text), "%")
	unit := big.NewRat(1, 1)
	if percent {
		unit = big.NewRat(1, 100)
	}
	value := parseAmount(digits, unit)
	if value <= 0 || value >= 1 {
		return fmt.Errorf("%q is not a rate above 0 and below 1, such as 0.001, 1e-3 or 0.1%%", text)
	}
	*r = rate(value)
	return nil
}

// String gives a rate to three digits, in a form that the flag takes.
func (r rate) String() string {
	if r >= 1e-4 || r == 0 {
		return strconv.FormatFloat(float64(r)*100, 'g', 3, 64) + "%"
	}
	return strings.Replace(strconv.FormatFloat(float64(r), 'g', 3, 64), "e-0", "e-", 1)
}

// grouped writes 1234567 as 1,234,567.
func grouped(n uint64) string { return display.Grouped(n) }

// byteSize writes a size to three digits, in powers of 1000.
func byteSize(bytes uint64) string {
	size := float64(bytes)
	units := []string{"bytes", "kB", "MB", "GB", "TB", "PB", "EB"}
	for size >= 999.5 {
		size /= 1000
		units = units[1:]
	}
	return fmt.Sprintf("%.3g %s", size, units[0])
}

// duration is a flag for a positive time, which may be in days.
type duration time.Duration

func (t *duration) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(string(text))
	if digits, inDays := strings.CutSuffix(string(text), "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(digits, 10, 16)
		d = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || d <= 0 {
		return fmt.Errorf("%q is not a time above 0, such as 90s, 10m, 12h or 7d", text)
	}
	*t = duration(d)
	return nil
}
