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

// compileBoost returns the program's path, or nothing if it cannot be built.
func compileBoost(folder string) string {
	if *boost == "none" || !matches(*peers, "boost32") && !matches(*peers, "boost64") {
		return ""
	}
	program := filepath.Join(folder, "boost")
	compile := exec.Command(cmp.Or(os.Getenv("CXX"), "c++"), "-std=c++17", "-O3", "-march=native", "-DNDEBUG", "-pthread",
		"-I"+cmp.Or(*boost, "."), "-o", program, "-x", "c++", "-")
	compile.Stdin = strings.NewReader(boostSource)
	if out, err := compile.CombinedOutput(); err != nil {
		log.Printf("leaving out Boost.Bloom, which needs a C++ compiler and Boost 1.90 or later: %v\n%.300s", err, out)
		return ""
	}
	return program
}

// boostForms are the forms of key that boost.cpp can make.
var boostForms = []string{integers.name, halfIntegers.name, ipv4.name, ipv6.name, emails.name}

func boostEntrants[K key](s setting, t form[K]) (entrants []entrant[K]) {
	if s.boostProgram == "" || !slices.Contains(boostForms, t.name) {
		return nil
	}
	for _, width := range []string{"32", "64"} {
		enter := func() contender[K] { return &boostFilter[K]{setting: s, width: width} }
		entrants = append(entrants, entrant[K]{name: "boost" + width, enter: enter})
	}
	return entrants
}

// boostFilter is a contender in a process of its own, which keeps the time.
type boostFilter[K key] struct {
	setting
	width   string
	process *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
}

func (b *boostFilter[K]) fill(t form[K], members, strangers uint64) (bytes, passed uint64) {
	b.process = exec.Command(b.boostProgram, b.width, t.name, fmt.Sprint(members), fmt.Sprint(b.rate))
	b.in, b.out = must(b.process.StdinPipe()), bufio.NewReader(must(b.process.StdoutPipe()))
	check(b.process.Start())
	must(fmt.Fprintln(b.in, "fill", strangers))
	must(fmt.Fscan(b.out, &bytes, &passed))
	return bytes, passed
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
