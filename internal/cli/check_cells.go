package cli

import (
	"fmt"
	"slices"

	"github.com/bloomline/bloomline/internal/cli/keys"
)

// Given a table without --column, check would look up whole rows and find none. But a filter
// may hold whole rows too, so only the answers can tell: the rows are absent, and their cells present.

// sampledLines is how many of an input's first lines are looked up cell by cell.
const sampledLines = 100

// linesAboveRows allows for a title and a header, which in a short table would outvote the rows.
const linesAboveRows = 2

// cellSample holds the lines at the top of an input that are absent while one of their cells is present.
type cellSample struct {
	lines  int // all that were sampled
	byCell int
	hits   []cellHit
}

// cellHit is a cell that is present.
type cellHit struct {
	where, key, column string
}

// take adds a batch whose whole lines have these answers.
func (s *cellSample) take(m matcher, b *keys.Batch, found []bool) error {
	var cells keys.Batch
	var memory scratch
	for i, matched := range found[:min(len(found), sampledLines)] {
		s.lines++
		if matched {
			continue
		}
		var columns []string
		cells.Keys, columns = keys.Cells(b.Keys[i])
		answers, err := m.match(&cells, &memory)
		if err != nil {
			return err
		}
		if !slices.Contains(answers, true) {
			continue
		}
		s.byCell++
		where := b.Where(i)
		for at, isPresent := range answers {
			if isPresent {
				s.hits = append(s.hits, cellHit{where: where, key: string(cells.Keys[at]), column: columns[at]})
			}
		}
	}
	return nil
}

// extend takes the lines that follow, and fails if most so far match only by a cell.
//
// A wide row often has a false positive somewhere, but those are spread over all columns. So one
// column must also be present in a quarter of the lines, and in at least two.
func (s *cellSample) extend(next cellSample) error {
	s.lines += next.lines
	s.byCell += next.byCell
	s.hits = append(s.hits, next.hits...)
	rows := max(s.lines-linesAboveRows, s.byCell)
	if next.lines == 0 || 2*s.byCell <= rows {
		return nil
	}
	hit, count := s.commonestColumn()
	if count < 2 || 4*count < s.lines {
		return nil
	}
	return fmt.Errorf("%s: %.80q is in the filter, and its row is not; give --column %s, "+
		"or --literal to look up whole lines", hit.where, hit.key, hit.column)
}

// commonestColumn returns the first hit in the column that has the most, and their number.
func (s *cellSample) commonestColumn() (first cellHit, count int) {
	counts := map[string]int{}
	for _, hit := range s.hits {
		counts[hit.column]++
	}
	first = slices.MaxFunc(s.hits, func(a, b cellHit) int { return counts[a.column] - counts[b.column] })
	return first, counts[first.column]
}
