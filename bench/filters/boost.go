package main

import (
	"bufio"
	"cmp"
	_ "embed"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

//go:embed boost/boost.cpp
var boostSource string

// boostIfWanted returns the path of Boost's program, or "" if the flags leave Boost out or it cannot be built.
func boostIfWanted(folder string) string {
	selected := matches(*peers, "boost32") || matches(*peers, "boost64")
	if *boost == "none" || !selected {
		return ""
	}
	program, err := compileBoost(cmp.Or(os.Getenv("CXX"), "c++"), *boost, folder)
	if err != nil {
		log.Printf("leaving out Boost.Bloom, which needs a C++ compiler and Boost 1.90 or later: %v", err)
		return ""
	}
	return program
}

// compileBoost builds boost.cpp in folder, and returns the program's path. The folder of
// headers may be "" if the compiler finds them by itself.
func compileBoost(compiler, headers, folder string) (string, error) {
	program := filepath.Join(folder, "boost")
	compile := exec.Command(compiler, "-std=c++17", "-O3", "-march=native", "-DNDEBUG", "-pthread",
		"-I"+cmp.Or(headers, "."), "-o", program, "-x", "c++", "-")
	compile.Stdin = strings.NewReader(boostSource)
	if out, err := compile.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%.300s", err, out)
	}
	return program, nil
}

// boostForms are the forms of key that boost.cpp can make.
var boostForms = []string{integers.name, integers32.name, ipv4.name, ipv6.name, emails.name}

// boostLayouts are the variants of Boost's filter. Prefetching the keys does not help at
// every size, so each layout is timed with and without it.
var boostLayouts = []string{"32", "64", "32-prefetch", "64-prefetch"}

func boostEntrants[K key](s setting, t form[K]) (entrants []entrant[K]) {
	if s.boostProgram == "" || !slices.Contains(boostForms, t.name) {
		return nil
	}
	for _, layout := range boostLayouts {
		enter := func() contender[K] { return &boostFilter[K]{setting: s, layout: layout} }
		entrants = append(entrants, entrant[K]{name: "boost" + layout, enter: enter})
	}
	return entrants
}

// boostFilter is a contender that runs in a C++ process. That process times its own loops,
// so the pipes cost nothing. The top of boost.cpp describes the lines that they carry.
type boostFilter[K key] struct {
	setting
	layout  string
	process *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
}

func (b *boostFilter[K]) fill(t form[K], members, absentKeys uint64) (bytes, falsePositives uint64) {
	b.process = exec.Command(b.boostProgram, b.layout, t.name, fmt.Sprint(members), fmt.Sprint(b.rate))
	b.in = must(b.process.StdinPipe())
	b.out = bufio.NewReader(must(b.process.StdoutPipe()))
	check(b.process.Start())
	must(fmt.Fprintln(b.in, "fill", absentKeys))
	must(fmt.Fscan(b.out, &bytes, &falsePositives))
	return bytes, falsePositives
}

func (b *boostFilter[K]) can(j job) bool {
	return j.op == lookup || j.op == add
}

func (b *boostFilter[K]) time(j job, pool []K, from, to int) (elapsed time.Duration, hits int) {
	must(fmt.Fprintln(b.in, j.op, len(pool), j.probes.presentOf2, j.probes.passes, j.batch, j.cores, from, to))
	must(fmt.Fscan(b.out, &elapsed, &hits))
	return elapsed, hits
}

func (b *boostFilter[K]) close() {
	check(b.in.Close())
	check(b.process.Wait())
}
