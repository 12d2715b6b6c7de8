// Command arm64 judges the arm64 kernels without an arm64 CPU. It counts the instructions
// that each call executes under qemu, beside AVX2's, or with -model gives them to llvm-mca.
// Neither result is a time. Run it in the folder bench, or see docs/arm64.md.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
)

var (
	capacity = flag.String("capacity", "200000", "keys that the filters are sized for")
	only     = flag.String("calls", "", "take only the calls whose names contain this text")
	model    = flag.Bool("model", false, "model cycles with llvm-mca, instead of counting instructions")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	folder, err := os.MkdirTemp("", "bloomline")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)

	program, traces, err := neon.buildAndTrace(folder)
	if err != nil {
		return err
	}
	if *model {
		return printModel(program, traces)
	}
	_, peers, err := avx2.buildAndTrace(folder)
	if err != nil {
		return err
	}
	printCounts(traces, peers)
	return nil
}

func (m machine) buildAndTrace(folder string) (program string, traces []trace, err error) {
	if program, err = m.build(folder); err != nil {
		return "", nil, err
	}
	traces, err = m.trace(program, "-capacity", *capacity, "-calls", *only)
	return program, traces, err
}

// printCounts prints a row for each kind of key, and a column for each call.
func printCounts(traces, peers []trace) {
	var calls, cells []string
	for i, t := range traces {
		if t.kind == traces[0].kind {
			calls = append(calls, t.call)
		}
		ours, theirs := t.instructionsPerKey(), peers[i].instructionsPerKey()
		cells = append(cells, fmt.Sprintf("%.0f / %.0f = %.2f", ours, theirs, ours/theirs))
	}
	printHeader("instructions a key, arm64 / AVX2", calls)
	for i := 0; i < len(traces); i += len(calls) {
		printRow(slices.Concat([]string{traces[i].kind}, cells[i:i+len(calls)]))
	}
}

func printHeader(corner string, columns []string) {
	printRow(slices.Concat([]string{corner}, columns))
	fmt.Println("|---|" + strings.Repeat("--:|", len(columns)))
}

func printRow(cells []string) { fmt.Println("|", strings.Join(cells, " | "), "|") }
