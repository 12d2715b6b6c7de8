package core

// ContainsEach sets found[i] to whether filters[i] may hold key, and counts those
// that may. It hashes the key again only where the hashing changes.
func ContainsEach[K Key](filters []*Filter[K], key K, found []bool) (hits int) {
	found = found[:len(filters):len(found)]
	var last *hasher
	var hash uint64
	for i, f := range filters {
		if f.hasher != last && f.hasher != nil {
			if last == nil || f.hashing != last.hashing {
				hash = f.Hash(key)
			}
			last = f.hasher
		}
		maybe := f.Table == nil || f.Table.Contains(hash)
		if !maybe && f.undecoded != nil {
			maybe = f.Contains(key) // It also tries the key as undecoded text.
		}
		found[i] = maybe
		if maybe {
			hits++
		}
	}
	return hits
}
