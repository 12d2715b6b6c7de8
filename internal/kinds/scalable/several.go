package scalable

// These calls treat several filters of one hashing as one, in a single sieve.

// ContainsBatchIn sets found[i] to whether any of the filters holds hashes[i], and
// returns how many are true.
func ContainsBatchIn(filters []*Filter, hashes []uint64, found []bool) (hits int) {
	s := sieves.Get().(*sieve)
	defer sieves.Put(s)
	for done := 0; done < len(hashes); done += window {
		s.fill(hashes[done:min(len(hashes), done+window)])
		results := found[done : done+s.left]
		for i := range results {
			results[i] = true
		}
		for i := range filters {
			s.drop(filters[len(filters)-1-i].list())
		}
		for _, place := range s.places[:s.left] {
			results[place] = false
		}
		hits += len(results) - s.left
	}
	return hits
}

// AddIfAbsentFrom is AddIfAbsentBatch for the hashes that none of the others holds.
func (f *Filter) AddIfAbsentFrom(others []*Filter, hashes []uint64, added []bool) (total int, err error) {
	clear(added[:len(hashes)])
	s := sieves.Get().(*sieve)
	defer sieves.Put(s)
	for done := 0; done < len(hashes); done += window {
		s.fill(hashes[done:min(len(hashes), done+window)])
		for _, other := range others {
			s.drop(other.list())
		}
		n, err := f.addWindow(s, added[done:])
		total += n
		if err != nil {
			return total, err
		}
	}
	return total, f.Err()
}
