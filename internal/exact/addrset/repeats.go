package addrset

// minRepeats is the smallest number of spans in which it is worth looking for repeats.
const minRepeats = 1 << 16

// mostlyRepeats estimates whether merging would free over half of the spans. A sort at each
// doubling would slow every build down, so it counts only the distinct first addresses whose
// hash starts with eight zero bits, and multiplies by 256.
func mostlyRepeats[A address[A]](spans []span[A]) bool {
	const sampleBits = 8
	sample := map[uint64]struct{}{}
	for _, s := range spans {
		if hash := s.first.mixed(); hash>>(64-sampleBits) == 0 {
			sample[hash] = struct{}{}
		}
	}
	return len(sample)<<sampleBits < len(spans)/2
}

// golden is 2^64 divided by the golden ratio, the usual multiplier for a quick hash.
const golden = 0x9e3779b97f4a7c15

func (a V4) mixed() uint64 { return uint64(a) * golden }
func (a V6) mixed() uint64 { return (a.Hi*golden ^ a.Hi>>32 ^ a.Lo) * golden }
