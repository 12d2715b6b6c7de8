package blocklist

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/bloomline/bloomline/internal/parse/display"
)

// ErrSuspect is the error for a set that looks like the work of a poisoned feed or a failed download.
var ErrSuspect = errors.New("the blocklist is suspect")

// suspectError is ErrSuspect in words that fit the set.
type suspectError struct{ error }

func (suspectError) Is(target error) bool { return target == ErrSuspect }

func suspectf(format string, args ...any) error { return suspectError{fmt.Errorf(format, args...)} }

// Check returns [ErrSuspect] if the set has no entries, or if a list, the lists
// together or the allowlist cover all of IPv4 or all of IPv6. It goes by what is
// covered, so two halves count as the whole does.
func (info Info) Check() error {
	if info.Entries == 0 {
		return suspectf("%s: no entries", cmp.Or(namesOf(info.Lists), "the blocklist"))
	}
	if family := wholeFamily(info.Allowlist); family != "" {
		return suspectf("the allowlist covers every %s address, so none would be listed", family)
	}
	for _, list := range info.Lists {
		if family := wholeFamily(list.Coverage, info.Allowlist); family != "" {
			return suspectf("%s covers every %s address", display.Name(list.Name), family)
		}
	}
	if family := wholeFamily(info.Coverage, info.Allowlist); family != "" {
		return suspectf("the lists together cover every %s address", family)
	}
	return nil
}

// wholeFamily names a family whose every address is in one of some disjoint parts.
func wholeFamily(parts ...Coverage) string {
	v4, v6 := uint64(0), new(big.Int)
	for _, part := range parts {
		v4 += part.IPv4Addresses
		v6.Add(v6, part.ipv6())
	}
	switch {
	case v4 == 1<<32:
		return "IPv4"
	case v6.BitLen() > 128:
		return "IPv6"
	}
	return ""
}

// CheckAgainst compares the set with the one that it is to replace. It returns
// [ErrSuspect] if a list of 1,000 or more entries has lost over half of them and
// no longer covers the same. The allowlist and the total count as lists too.
//
// Lists are paired by name. Those with new names stand for those that are gone,
// since a feed's file is often named after its date. The zero Info stands for no old set.
func (info Info) CheckAgainst(old Info) error {
	errs := []error{checkList("the allowlist", old.Allowlist, info.Allowlist)}
	var renamed []ListInfo
	gone := slices.Clone(old.Lists)
	for _, list := range info.Lists {
		i := slices.IndexFunc(gone, func(l ListInfo) bool { return l.Name == list.Name })
		if i < 0 {
			renamed = append(renamed, list)
			continue
		}
		errs = append(errs, checkList(display.Name(list.Name), gone[i].Coverage, list.Coverage))
		gone = slices.Delete(gone, i, i+1)
	}
	if err := errors.Join(errs...); err != nil || sameCoverage(old.Coverage, info.Coverage) {
		return err
	}
	switch {
	case len(gone) == 0:
		return checkEntries("the blocklist", old.Entries, info.Entries)
	case len(renamed) == 0:
		return checkEntries(fmt.Sprintf("without %s, the blocklist", namesOf(gone)), old.Entries, info.Entries)
	}
	return checkRenamed(gone, renamed)
}

// checkRenamed compares lists whose names have changed: in pairs if it can, and then in total.
func checkRenamed(gone, renamed []ListInfo) error {
	inPlaceOf := func(gone, renamed []ListInfo) string {
		return fmt.Sprintf("%s, in place of %s,", namesOf(renamed), namesOf(gone))
	}
	var errs []error
	if len(renamed) == len(gone) { // if any pairing passes, then so does the pairing by size
		bySize := func(a, b ListInfo) int { return cmp.Compare(a.Entries, b.Entries) }
		slices.SortStableFunc(renamed, bySize)
		slices.SortStableFunc(gone, bySize)
		for i := range gone {
			what := inPlaceOf(gone[i:i+1], renamed[i:i+1])
			errs = append(errs, checkList(what, gone[i].Coverage, renamed[i].Coverage))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return checkEntries(inPlaceOf(gone, renamed), entriesOf(gone), entriesOf(renamed))
}

func checkList(what string, before, after Coverage) error {
	if sameCoverage(before, after) {
		return nil
	}
	return checkEntries(what, before.Entries, after.Entries)
}

// A list shorter than this may well halve from one day to the next.
const steadyEntries = 1000

func checkEntries(what string, before, after uint64) error {
	if before < steadyEntries || 2*after >= before {
		return nil
	}
	return suspectf("%s went from %s entries to %s", what, display.Grouped(before), display.Grouped(after))
}

// sameCoverage is true of a list that has only had its repeats and neighbours merged.
func sameCoverage(a, b Coverage) bool {
	return a.IPv4Addresses == b.IPv4Addresses && a.ipv6().Cmp(b.ipv6()) == 0 &&
		a.Domains == b.Domains && a.Mailboxes == b.Mailboxes
}

// ipv6 is IPv6Addresses, also in the zero Coverage.
func (c Coverage) ipv6() *big.Int { return cmp.Or(c.IPv6Addresses, new(big.Int)) }

func entriesOf(lists []ListInfo) (n uint64) {
	for _, list := range lists {
		n += list.Entries
	}
	return n
}

func namesOf(lists []ListInfo) string {
	names := make([]string, len(lists))
	for i, list := range lists {
		names[i] = display.Name(list.Name)
	}
	return strings.Join(names, " and ")
}
