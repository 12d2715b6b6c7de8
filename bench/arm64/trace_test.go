package main

import (
	"reflect"
	"strings"
	"testing"
)

func TestOnlyTheFirstThreadsOwnInstructionsCount(t *testing.T) {
	const log = `Trace 0: 0x7f00 [00000000/0000000000000100/00000001/00000201] main.main
Trace 0: 0x7f00 [00000000/0000000000000200/00000001/00000201] main.boundary
Trace 0: 0x7f00 [00000000/0000000000000a04/00000001/00000201] main.cases
Trace 1: 0x7f00 [00000000/0000000000000b00/00000001/00000201] main.other
Trace 0: 0x7f00 [00000000/0000000000000c00/00000001/00000201] runtime.morestack
Trace 0: 0x7f00 [00000000/0000000000000d00/00000001/00000201] internal/runtime/atomic.Cas
Trace 0: 0x7f00 [00000000/0000000000000a08/00000001/00000201] main.repeats
Trace 0: 0x7f00 [00000000/0000000000000a08/00000001/00000201] main.repeats
Trace 0: 0x7f00 [00000000/0000000000000a04/00000001/00000201] main.cases
Trace 0: 0x7f00 [00000000/0000000000000200/00000001/00000201] main.boundary
Trace 0: 0x7f00 [00000000/0000000000000104/00000001/00000201] main.main
`
	cases, err := readLog(strings.NewReader(log))
	if want := [][]uint64{{0xa04, 0xa08, 0xa04}}; err != nil || !reflect.DeepEqual(cases, want) {
		t.Fatalf("read %x, %v; want %x", cases, err, want)
	}
	if _, err := named(cases, "2\tint\tAdd\n2\tint\tContains\n"); err == nil {
		t.Error("a case that is missing from the log went unnoticed")
	}
}
