package dedupe

import "bytes"

// joiner is the memory for a chunk's keys that are made of several cells.
type joiner []byte

// keyOf returns the key of a row's cells, or nil if any of them is missing: two
// rows that lack an id are no repeats of each other.
//
// Several cells are joined with tabs. A tab or a backslash in a cell gets a
// backslash before it, so that different rows never give the same key.
func (j *joiner) keyOf(cells [][]byte) []byte {
	start := len(*j)
	for i, cell := range cells {
		cell = bytes.TrimSpace(cell)
		switch {
		case isMissing(cell):
			return nil
		case len(cells) == 1:
			return cell
		case i > 0:
			*j = append(*j, '\t')
		}
		*j = appendEscaped(*j, cell)
	}
	return (*j)[start:]
}

// isMissing knows \N, which is how PostgreSQL and MySQL export NULL.
func isMissing(cell []byte) bool { return len(cell) == 0 || string(cell) == `\N` }

func appendEscaped(key, cell []byte) []byte {
	for _, c := range cell {
		if c == '\t' || c == '\\' {
			key = append(key, '\\')
		}
		key = append(key, c)
	}
	return key
}
