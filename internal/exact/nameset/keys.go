package nameset

import "iter"

// Keys yields each key, in no order, once for each list that holds it.
func (t *Table) Keys() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		key, _, rest := nextRecord(t.records)
		for len(key) > 0 && yield(key) {
			key, _, rest = nextRecord(rest)
		}
	}
}
