package main

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func TestDocsGetBestTurnsAndEachPeersBest(t *testing.T) {
	run := "cpu: A & B\nkernel: avx512\n"
	for _, line := range []struct {
		filter      string
		batch, time int
	}{
		{ours, 4096, 6}, {ours, 4096, 90}, {ours, 4096, 5}, {ours + "-mapped", 4096, 1},
		{"boost32", 4096, 6}, {"boost64-prefetch", 4096, 4},
		{"parquet-go", 4096, 30}, {"parquet-go", 1, 20},
	} {
		const format = "BenchmarkLookup/keys=200000/rate=0.01/type=integer/probes=absent/batch=%d/cores=1/filter=%s" +
			" 9 %d ns/op 10.1 bits/key 0.0101 false-positives\n"
		run += fmt.Sprintf(format, line.batch, line.filter, line.time)
	}
	// A second level's times stay apart from the first's.
	run += strings.NewReplacer("avx512", "avx2", " 5 ns/op", " 2 ns/op").Replace(run)
	results, err := parse(strings.NewReader(run))
	testenv.Check(t, err)
	docs := t.TempDir()
	path := filepath.Join(docs, "performance.md")
	old := "kept\n"
	for _, name := range []string{"summary", "ratios", "forms", "new keys", "losses"} {
		old += fmt.Sprintf("<!-- %[1]s -->\nstale\n<!-- /%[1]s -->\n", name)
	}
	testenv.Check(t, os.WriteFile(path, []byte(old), 0o666))
	testenv.Check(t, results.rewrite(docs))
	page, err := os.ReadFile(path)
	testenv.Check(t, err)
	all, err := os.ReadFile(filepath.Join(docs, "results.md"))
	testenv.Check(t, err)
	page = append(page, all...)
	for _, want := range []string{
		"| integers: batch lookup | boost |  | 0.80 |  |  | 2.0 |  |", "### AVX2",
		"kept", "| 200 thousand | 5.0 | 0.80 | 4.0 |",
		"| 200 thousand integers at 1% | batch lookup: boost 0.80 |",
		"| bloomline | 10.1 | 1.01% | 5.0 |",
	} {
		if !strings.Contains(string(page), want) || strings.Contains(string(page), "stale") {
			t.Errorf("want %q, and nothing stale, in:\n%s", want, page)
		}
	}
	var chart struct {
		Text []string `xml:"text"`
	}
	testenv.Check(t, xml.Unmarshal([]byte(results.chart()), &chart))
	got := strings.Join(chart.Text, "|")
	for _, want := range []string{"bloomline, AVX-512|bloomline, AVX2|boost", "integers|200|10.1 bits, 1.01%|500|"} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in the chart, which says %s", want, got)
		}
	}
	if _, err := parse(strings.NewReader("PASS\n")); err == nil {
		t.Error("a run with no results made a report")
	}
}
