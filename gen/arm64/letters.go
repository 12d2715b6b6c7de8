package main

// letterCase says how a text's bytes are loaded for hashing: as they are, or with ASCII's
// capitals turned to lower case.
type letterCase bool

const (
	exactCase  letterCase = false
	foldedCase letterCase = true
)

// prepare loads the constants that hashText needs beyond those of loadSecrets.
func (c letterCase) prepare() {
	loadPrimes()
	if c == foldedCase {
		loadVectors(lowerCaseAt, lowerCase2)
		op("VMOVI", number('A'), capitalA.bytes())
	}
}

// begin comes before a text's first load.
func (c letterCase) begin() {
	if c == foldedCase {
		op("VMOVI", number(0), seen.bytes())
	}
}

// check jumps if a byte that was folded since begin is not ASCII.
func (c letterCase) check(otherwise operand) {
	if c == foldedCase {
		maxOfSixteen.unary(seen, seen)
		op("FMOVS", seen.scalar(), scratch)
		op("TBNZ", number(7), scratch, otherwise)
	}
}

// fold turns the capitals in spare to lower case. TBX replaces the 32 bytes from 'A' on,
// and leaves any byte whose index is past its table.
func fold() {
	bytewise("VORR", spare, seen, seen)
	bytewise("VSUB", capitalA, spare, indexes)
	op("VTBX", indexes.bytes(), lowerCase2.list(2), spare.bytes())
}

func (c letterCase) foldRegister(r operand) {
	if c == foldedCase {
		op("FMOVD", r, spare.scalar())
		fold()
		op("FMOVD", spare.scalar(), r)
	}
}

// loadSixteen loads 16 bytes into first and second, XORed with a secret.
func (c letterCase) loadSixteen(bytes, secret operand) {
	if c == exactCase {
		op("LDP", bytes, pair(first, second))
		xorSecret(secret)
		return
	}
	op("FMOVQ", bytes, spare.scalar())
	foldAndSplit(secret)
}

// loadEnds is loadSixteen for the text's first and last eight bytes.
func (c letterCase) loadEnds(secret operand) {
	op("MOVD", at(textEnd, -8), second)
	if c == exactCase {
		op("MOVD", at(text, 0), first)
		xorSecret(secret)
		return
	}
	op("FMOVD", at(text, 0), spare.scalar())
	op("VMOV", second, spare.word(1))
	foldAndSplit(secret)
}

func foldAndSplit(secret operand) {
	fold()
	op("FMOVQ", secret, shifts.scalar())
	bytewise("VEOR", shifts, spare, spare)
	op("FMOVD", spare.scalar(), first)
	op("VMOV", spare.word(1), second)
}
