package blocklist

import (
	"slices"
	"unsafe"

	"github.com/bloomline/bloomline/internal/exact/nameset"
	"github.com/bloomline/bloomline/internal/parse/domain"
)

// ContainsName reports whether a domain or an e-mail address is listed, itself
// or through a domain above it, and not allowed in the same way.
func (s *Set) ContainsName(name string) bool { return s.containsName(bytesOf(name)) }

func (s *Set) containsName(name []byte) bool {
	if s.names.Empty() {
		return false
	}
	if s.mapped {
		return s.trust(func() bool { return s.listsName(name) })
	}
	listed := s.listsName(name)
	return !s.closed() && listed
}

func (s *Set) listsName(name []byte) bool {
	var buf domain.Buffer
	name = domain.Fold(&buf, name)
	for key, next := s.narrowest(name); s.names.Fits(key); key, next = next, domain.Parent(next) {
		if s.names.Contains(key) {
			return !covers(&s.allowedNames, name) && !s.isExcepted(name)
		}
	}
	return false
}

// narrowest returns the first two keys to try for a name. It skips the mailbox, or the
// domains, if the set has none of that sort, as most sets have only one.
func (s *Set) narrowest(name []byte) (first, second []byte) {
	return domain.Narrowest(name, s.summary.Total.Mailboxes > 0, s.summary.Total.Domains > 0)
}

// covers reports whether table holds a folded name or a domain above it.
func covers(table *nameset.Table, name []byte) bool {
	if table.Empty() {
		return false
	}
	for key, next := domain.Narrowest(name, true, true); len(key) > 0; key, next = next, domain.Parent(next) {
		if table.Contains(key) {
			return true
		}
	}
	return false
}

// ContainsNames sets found[i] to ContainsName(batch[i]), and returns how many
// are true. It panics if found is shorter than batch.
func (s *Set) ContainsNames(batch []string, found []bool) int {
	return s.batch(len(batch), found, func() (n int) {
		if s.names.Empty() {
			return 0
		}
		s.screenNames(batch, found)
		for i, name := range batch {
			found[i] = found[i] && s.listsName(bytesOf(name))
			if found[i] {
				n++
			}
		}
		return n
	})
}

// screenNames marks the names that the filter cannot rule out. It hashes each name and
// the domains above it, and asks the filter about a window of those hashes at once.
func (s *Set) screenNames(batch []string, found []bool) {
	const window = 256
	var (
		buf    domain.Buffer
		hashes [window]uint64
		origin [window]int
		maybe  [window]bool
		n      int
	)
	flush := func() {
		s.names.Screen(hashes[:n], maybe[:n])
		for i, passed := range maybe[:n] {
			if passed {
				found[origin[i]] = true
			}
		}
		n = 0
	}
	for i, name := range batch {
		folded := domain.Fold(&buf, bytesOf(name))
		for key, next := s.narrowest(folded); s.names.Fits(key); key, next = next, domain.Parent(next) {
			hashes[n] = s.names.Hash(key)
			origin[n] = i
			n++
			if n == window {
				flush()
			}
		}
	}
	flush()
}

// NameLists returns the names of the lists that cover a domain or an e-mail
// address, in the order that they were made. It is slower than ContainsName,
// and empty just when that is false.
func (s *Set) NameLists(name string) []string {
	var numbers []uint16
	isListed := s.trust(func() bool {
		var buf domain.Buffer
		folded := domain.Fold(&buf, bytesOf(name))
		numbers = s.appendLists(nil, folded)
		return len(numbers) > 0 && !covers(&s.allowedNames, folded)
	})
	if !isListed {
		return nil
	}
	if s.overwritten() {
		return []string{Unknown}
	}
	slices.Sort(numbers)
	var lists []string
	for _, number := range slices.Compact(numbers) {
		if int(number) < len(s.summary.Lists) {
			lists = append(lists, s.summary.Lists[number].Name)
		}
	}
	return lists
}

// bytesOf returns a view of s, which must not be written to.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
