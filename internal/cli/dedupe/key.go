package dedupe

import "bytes"

// joiner is the memory for a chunk's keys that are made of several cells.
type joiner []byte

// keyOf returns the key of a row's cells, or nil if any of them is missing, since
// two rows that both lack an id do not repeat each other.
//
// Several cells are joined with tabs. A tab or a backslash in a cell gets a
// backslash before it, so that different rows never give the same key.
func (j *joiner) keyOf(cells [][]byte) []byte {
	if len(cells) == 1 {
		return valueOf(cells[0])
	}
	start := len(*j)
	for i, cell := range cells {
		value := valueOf(cell)
		if value == nil {
			return nil
		}
		if i > 0 {
			*j = append(*j, '\t')
		}
		*j = appendEscaped(*j, value)
	}
	return (*j)[start:]
}

// valueOf returns a cell without the white space around it, or nil if the value is
// missing. PostgreSQL and MySQL export NULL as \N.
func valueOf(cell []byte) []byte {
	value := bytes.TrimSpace(cell)
	if len(value) == 0 || string(value) == `\N` {
		return nil
	}
	return value
}

func appendEscaped(key, cell []byte) []byte {
	for _, c := range cell {
		if c == '\t' || c == '\\' {
			key = append(key, '\\')
		}
		key = append(key, c)
	}
	return key
}
