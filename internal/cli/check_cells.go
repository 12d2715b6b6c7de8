package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bloomline/bloomline/internal/cli/keys"
)

// Given a table without --column, check would look up whole rows and find none. But a filter
// may hold whole rows too, so only the answers can tell: the rows are absent, and their cells present.

// sampledLines is how many of an input's first lines are looked up cell by cell.
const sampledLines = 100

// cellSample counts the lines at the top of an input that only a cell of matches.
type cellSample struct {
	lines, byCell int
	example       string // says where the first such cell is
}

// take adds a batch whose whole lines have these answers.
func (s *cellSample) take(m matcher, b *keys.Batch, found []bool) error {
	var cells keys.Batch
	var memory scratch
	for i, matched := range found[:min(len(found), sampledLines)] {
		if s.lines++; matched {
			continue
		}
		var columns []string
		cells.Keys, columns = keys.Cells(b.Keys[i])
		answers, err := m.match(&cells, &memory)
		if err != nil {
			return err
		}
		at := slices.Index(answers, true)
		if at < 0 {
			continue
		}
		if s.byCell++; s.byCell == 1 {
			s.example = fmt.Sprintf("%s: %.80q is in the filter, and its row is not; give --column %s",
				b.Where(i), cells.Keys[at], columns[at])
		}
	}
	return nil
}

// extend takes the lines that follow, and fails if most so far match only by a cell.
// One such line is not enough, since its cell may be a false positive.
func (s *cellSample) extend(next cellSample) error {
	s.lines, s.byCell = s.lines+next.lines, s.byCell+next.byCell
	s.example = cmp.Or(s.example, next.example)
	if s.byCell >= 2 && 2*s.byCell > s.lines {
		return fmt.Errorf("%s, or --literal to look up whole lines", s.example)
	}
	return nil
}
