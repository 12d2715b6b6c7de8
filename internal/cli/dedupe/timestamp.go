package dedupe

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bloomline/bloomline/internal/kinds/rolling"
)

// These errors are printed after the quoted text of the time.
var (
	errTime = errors.New("is not a time in RFC 3339 with a zone, such as 2026-03-01T09:30:00Z, " +
		"or in Unix seconds or milliseconds")
	errTimeRange = errors.New("is not a time from 1970 to 2099, in RFC 3339 or in Unix seconds or milliseconds")
	errDate      = errors.New("could be a date or a Unix time; write it in RFC 3339")
)

// leastMilliseconds is the smallest number that is read as milliseconds. As
// milliseconds it is in 1973, and as seconds it would be far beyond 2099.
const leastMilliseconds = 1e11

// parseTime returns the nanoseconds since 1970.
func parseTime(text []byte) (int64, error) {
	parse := parseUnix
	if bytes.IndexByte(text, ':') >= 0 {
		parse = parseRFC3339
	}
	t, err := parse(text)
	if err != nil {
		return 0, err
	}
	at, err := rolling.Nanoseconds(t)
	if err != nil {
		return 0, errTimeRange
	}
	return at, nil
}

// zonedLayouts has RFC 3339's zone, strftime's +0100 and PostgreSQL's +01.
var zonedLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07"}

// parseRFC3339 also takes what the RFC allows and package time does not: lower-case
// letters, a space after the date, and a leap second.
func parseRFC3339(text []byte) (t time.Time, _ error) {
	if t.UnmarshalText(text) == nil {
		return t, nil
	}
	usual := strings.ToUpper(string(text))
	usual = strings.Replace(usual, " ", "T", 1)
	usual = strings.Replace(usual, ":59:60", ":59:59", 1)
	for _, layout := range zonedLayouts {
		if t, err := time.Parse(layout, usual); err == nil {
			return t, nil
		}
	}
	return t, errTime
}

// parseUnix reads seconds or milliseconds, with or without a fraction.
func parseUnix(text []byte) (time.Time, error) {
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	if len(whole) == 0 || !isDigits(whole) || !isDigits(fraction) {
		return time.Time{}, errTime
	}
	count, err := strconv.ParseInt(string(whole), 10, 64)
	if err != nil {
		return time.Time{}, errTimeRange
	}
	if isCompactDate(whole) {
		return time.Time{}, errDate
	}
	t, unit := time.Unix(count, 0), time.Second
	if count >= leastMilliseconds {
		t, unit = time.UnixMilli(count), time.Millisecond
	}
	var part time.Duration
	for _, digit := range fraction {
		unit /= 10
		part += time.Duration(digit-'0') * unit
	}
	return t.Add(part), nil
}

func isDigits(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c < '0' || c > '9' })
}

// isCompactDate recognizes dates such as 20260301 and 202603010930, which as Unix times would fall in the 1970s.
func isCompactDate(digits []byte) bool {
	const layout = "200601021504"
	hasLength := len(digits) == len("20060102") || len(digits) == len(layout)
	if !hasLength || !bytes.HasPrefix(digits, []byte("20")) {
		return false
	}
	_, err := time.Parse(layout[:len(digits)], string(digits))
	return err == nil
}
