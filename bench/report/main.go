// Command report reads the output of ../filters on standard input, and makes tables and a chart.
// With -docs it writes them into performance.md, results.md and lookups.svg in that folder.
// Otherwise it prints the tables of performance.md.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	log.SetFlags(0)
	docs := flag.String("docs", "", "`folder` of the docs to rewrite")
	flag.Parse()
	if err := run(*docs); err != nil {
		log.Fatal(err)
	}
}

func run(docs string) error {
	all, err := parse(os.Stdin)
	if err != nil {
		return err
	}
	if docs != "" {
		return all.rewrite(docs)
	}
	for _, s := range all.sections() {
		fmt.Printf("## %s\n\n%s\n", s.name, s.text)
	}
	return nil
}

// section is what stands between a pair of markers in performance.md.
type section struct{ name, text string }

func (all report) sections() []section {
	return []section{
		{"summary", all.summary()},
		{"ratios", all.each((*results).ratios)},
		{"forms", all.each((*results).forms)},
		{"new keys", all[0].newKeys()},
		{"losses", all.each((*results).losses)},
	}
}

func (all report) rewrite(docs string) error {
	old, err := os.ReadFile(filepath.Join(docs, "performance.md"))
	if err != nil {
		return err
	}
	page := string(old)
	for _, s := range all.sections() {
		if page, err = splice(page, s.name, s.text); err != nil {
			return err
		}
	}
	files := map[string]string{
		"performance.md": page,
		"results.md":     all.fullResults(),
		"lookups.svg":    all.chart(),
	}
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(docs, name), []byte(text), 0o666))
	}
	return err
}

// splice replaces what stands between a name's two markers.
func splice(page, name, text string) (string, error) {
	start, end := "<!-- "+name+" -->\n", "<!-- /"+name+" -->"
	before, rest, _ := strings.Cut(page, start)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return "", fmt.Errorf("performance.md has no markers for %s", name)
	}
	return before + start + text + end + after, nil
}
