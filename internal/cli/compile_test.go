package cli

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// savedAs returns a feed in each form that it may arrive in.
func savedAs(t *testing.T, feed string) map[string][]byte {
	windows := strings.ReplaceAll(feed, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(windows))
	testenv.Check(t, err)
	var gzipped bytes.Buffer
	z := gzip.NewWriter(&gzipped)
	_, _ = z.Write(utf16)
	testenv.Check(t, z.Close())
	return map[string][]byte{
		"plain": []byte(feed), "notepad": []byte("\ufeff" + windows), "utf-16": utf16,
		"gzip": gzipped.Bytes(), "zstd": zstd.EncodeTo(nil, []byte(feed)),
	}
}

// refusals gives the message for each case that only describes it.
var refusals = map[string]string{
	"names both columns and --column":    `with --column src or --column dst or --column src-dst`,
	"names both keys and --column":       `with --column urls or --column ips`,
	"names both sets, and how to choose": `with --column bad or --column friends`,
	"names both columns":                 `"domain" and "ip" could each be the list, with 2 and 2 entries`,
	"names new.value and deleted.value":  `with --column new.value or --column deleted.value`,
	"no row has QQ":                      `no row has "QQ"`,
	"names the values under action": `"block" (1), "captcha" (1), "log" (1): pick the rows with --where ` +
		`action=block`,

	"names the values under classification, and the --where to give": `"legitimate" (1), "malicious" (1): ` +
		`pick the rows with --where classification!=legitimate`,
	"the file has rules, so --column must name the list": "the file has rules",
}

// feedCase is a line of the files of cases in testdata.
type feedCase struct {
	Name, Feed, Other, Refused string
	OrRefused                  bool `json:"or_refused"`
	Args, Match, Miss          []string
}

func TestCompileCases(t *testing.T) {
	var cases []byte
	for _, name := range []string{"feed_cases.jsonl", "table_cases.jsonl", "vendor_cases.jsonl"} {
		text, err := os.ReadFile("testdata/" + name)
		testenv.Check(t, err)
		cases = append(cases, text...)
	}
	for line := range bytes.Lines(cases) {
		var c feedCase
		testenv.Check(t, json.Unmarshal(line, &c))
		c.Refused = cmp.Or(refusals[c.Refused], c.Refused)
		for form, feed := range savedAs(t, c.Feed) {
			if testing.Short() && form != "gzip" {
				continue
			}
			t.Run(c.Name+"/"+form, func(t *testing.T) {
				t.Parallel() // each mostly waits for the disk
				c.check(t, feed)
			})
		}
	}
}

// check compiles one form of the case's feed.
func (c feedCase) check(t *testing.T, feed []byte) {
	path := filterPath(t)
	args := append([]string{"compile", "-o", path, "-"}, c.Args...)
	if c.Other != "" {
		args = append(args, path+".txt")
		testenv.Check(t, os.WriteFile(path+".txt", []byte(c.Other), 0o666))
	}
	got := attempt(string(feed), args...)
	set, err := blocklist.Open(path)
	if c.Refused != "" || c.OrRefused && got.code != exitOK {
		got.expectError(t, cmp.Or(c.Refused, "(standard input): "))
		if err == nil {
			t.Fatal("a file was written")
		}
		return
	}
	if got.code != exitOK || err != nil {
		t.Fatalf("%+v, %v", got, err)
	}
	defer set.Close()
	for i, probe := range slices.Concat(c.Match, c.Miss) {
		if got := set.ContainsText([]byte(probe)); got != (i < len(c.Match)) {
			t.Errorf("%s is listed: %v", probe, got)
		}
	}
}

func TestCompileRealFeeds(t *testing.T) {
	testenv.SkipIfShort(t)
	for _, folder := range []string{"blocklists/", "feeds/", "tables/"} {
		text, err := os.ReadFile(testenv.Shared(t, folder+"SOURCES.tsv"))
		testenv.Check(t, err)
		table := csv.NewReader(bytes.NewReader(text))
		table.Comma = '\t'
		sources, err := table.ReadAll()
		testenv.Check(t, err)
		for _, source := range sources[1:] {
			t.Run(source[0], func(t *testing.T) { checkRealFeed(t, folder, sources[0], source) })
		}
	}
}

// checkRealFeed compiles the file that a row of SOURCES.tsv names, and compares the row's totals.
func checkRealFeed(t *testing.T, folder string, header, source []string) {
	path := filterPath(t)
	args := []string{"compile", "-o", path, testenv.Shared(t, folder+source[0])}
	if flags := slices.Index(header, "flags"); flags >= 0 {
		args = append(args, strings.Fields(source[flags])...)
	}
	succeed(t, "", args...)
	set, err := blocklist.Open(path)
	testenv.Check(t, err)
	defer set.Close()
	info := set.Info()
	if source[0] == "adaway_hosts.txt" {
		info.Entries += 2 // the table counts its two lines for localhost
	}
	got := map[string]string{
		"entries": fmt.Sprint(info.Entries), "domains": fmt.Sprint(info.Domains),
		"addresses_v4": fmt.Sprint(info.IPv4Addresses), "addresses_v6": info.IPv6Addresses.String(),
	}
	for i := 5; i < len(source); i++ {
		if total := header[i]; total != "flags" && source[i] != "" && got[total] != source[i] {
			t.Errorf("%s: %s, want %s", total, got[total], source[i])
		}
	}
	if source[0] != "easylist.txt" {
		return
	}
	if set.ContainsName("google.com") || !set.ContainsName("0pixl.com") || set.ContainsName("maps.chitika.net") {
		t.Error("it lists a site that it only mentions or excepts, or lacks one that it blocks")
	}
}

func TestCompileRefusesCutArchive(t *testing.T) {
	for form, feed := range savedAs(t, strings.Repeat("198.51.100.7\n", 100)) {
		if form != "gzip" && form != "zstd" {
			continue
		}
		attempt(string(feed[:len(feed)-3]), "compile", "--skip-invalid", "-o", filterPath(t)).expectError(t,
			"cut short")
	}
}

func TestCompileNamesAColumnThatNoListHas(t *testing.T) {
	for _, feed := range []string{"src,DST\n198.51.100.7,203.0.113.9\n", `{"src":"198.51.100.7","DST":"203.0.113.9"}`} {
		got := attempt(feed, "compile", "-o", filterPath(t), "--column", "scr", "--column", "dst")
		if got.code != exitOK || !strings.HasSuffix(got.stderr, "bloomline: no list has the column \"scr\"\n") {
			t.Errorf("%q: %+v", feed, got)
		}
	}
}
