package nameset

import "iter"

// Build returns the sections of a Table of about n entries. An entry is a key and the number of
// its list. No key may be empty and no entry repeated. Build ranges over the entries twice, and
// they must come list by list. If kept is not nil, it is called with each entry, and with
// whether that is the first with its key.
func Build(
	seed uint64, n int, entries iter.Seq2[[]byte, uint16], kept func(key []byte, list uint16, first bool),
) ([][]byte, error) {
	if n == 0 {
		return make([][]byte, Sections), nil
	}
	t := Table{seed: seed}
	ends := t.scatter(n/keysPerBucket+1, entries)

	t.directory = make([]byte, 8, 8*len(ends)+8)
	start, distinct := 0, 0
	for _, end := range ends {
		bucket := t.records[start:end]
		for key, list, rest := nextRecord(bucket); key != nil; key, list, rest = nextRecord(rest) {
			earlier := bucket[:len(bucket)-len(rest)-len(key)-recordOverhead]
			_, _, known := find(earlier, key)
			if !known {
				distinct++
			}
			if kept != nil {
				kept(key, list, !known)
			}
		}
		t.directory = le.AppendUint64(t.directory, uint64(end))
		start = end
	}
	filter, err := BuildFilter(distinct, func(yield func(uint64) bool) {
		t.Keys()(func(key []byte) bool { return yield(t.Hash(key)) })
	})
	return [][]byte{filter, t.directory, t.records}, err
}

// scatter fills the records by a counting sort on buckets. It returns where each bucket ends.
func (t *Table) scatter(buckets int, entries iter.Seq2[[]byte, uint16]) (ends []int) {
	cursors := make([]int, buckets)
	for key := range entries {
		cursors[bucketOf(t.Hash(key), buckets)] += len(key) + recordOverhead
	}
	total := 0
	for i, size := range cursors {
		cursors[i] = total
		total += size
	}
	t.records = make([]byte, total)
	for key, list := range entries {
		cursor := &cursors[bucketOf(t.Hash(key), buckets)]
		// These appends write in place, at the bucket's cursor.
		records := append(t.records[:*cursor], byte(len(key)))
		records = append(records, key...)
		records = le.AppendUint16(records, list)
		*cursor = len(records)
	}
	return cursors
}
