package keys

import "iter"

// KeysByLine yields the text of each line or row among the first n keys, with its keys.
func (b *Batch) KeysByLine(n int) iter.Seq2[[]byte, [][]byte] {
	return func(yield func([]byte, [][]byte) bool) {
		for i := 0; i < n; {
			end := b.lineEnd(i)
			if !yield(b.Text(i), b.Keys[i:end]) {
				return
			}
			i = end
		}
	}
}
