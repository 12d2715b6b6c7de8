package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/parse/feed"
	"github.com/bloomline/bloomline/internal/parse/table"
)

// maxSkipWarnings is how many skipped lines of a list are shown.
const maxSkipWarnings = 10

// read adds one feed to a list, and its line to the report.
func (c *compileCmd) read(e *env, path string, list *blocklist.List, allow bool) error {
	var notes []string // held back until the progress bar has gone
	err := e.inputs.EachRaw([]string{path}, func(r *input.Reader) error {
		options := feed.Options{
			Format:           c.formatOf(path),
			Delimiter:        c.Delimiter,
			Columns:          c.Column,
			Where:            c.Where,
			Allow:            allow,
			RefuseEverything: !c.Force,
		}
		var skipped uint64
		if c.SkipInvalid {
			options.Skip = func(err *feed.LineError) {
				skipped++
				if skipped <= maxSkipWarnings {
					notes = append(notes, fmt.Sprintf("%s: skipped %v", r.Name, err))
				}
			}
		}
		report, err := feed.Read(r, list, options)
		if skipped > maxSkipWarnings {
			notes = append(notes, fmt.Sprintf("%s: skipped %s lines in all", r.Name, grouped(skipped)))
		}
		if err != nil && !errors.Is(err, feed.ErrOnlyComments) && !errors.Is(err, feed.ErrNonePicked) {
			return r.Named(withFeedAdvice(err))
		}
		for _, note := range report.Notes {
			notes = append(notes, r.Name+": "+note)
		}
		wasFound := func(column string) bool { return !slices.Contains(report.Missing, column) }
		c.missing = slices.DeleteFunc(c.missing, wasFound)
		c.taken = append(c.taken, fmt.Sprintf("%s: %s\n", r.Name, describeFeed(report)))
		return nil
	})
	for _, note := range notes {
		e.warnf("%s", note)
	}
	return err
}

// checkFormats refuses a --format for a list that is not in the run.
func (c *compileCmd) checkFormats(lists []string) error {
	for _, format := range c.Format {
		if at := strings.LastIndexByte(format, '='); at >= 0 && !slices.Contains(lists, format[:at]) {
			return fmt.Errorf("--format %s: %s is not one of the lists", format, format[:at])
		}
	}
	return nil
}

func (c *compileCmd) formatOf(path string) (name string) {
	for _, format := range c.Format {
		if own, ok := strings.CutPrefix(format, path+"="); ok {
			return own
		}
		if !strings.Contains(format, "=") {
			name = format
		}
	}
	return name
}

func describeFeed(r feed.Report) string {
	if r.Format == "" {
		return "only comments, so it lists nothing"
	}
	text := "read as " + r.Format
	if len(r.Columns) > 0 {
		text += "; took column " + strings.Join(r.Columns, " and ")
	}
	if r.Exceptions > 0 {
		text += "; exceptions: " + grouped(r.Exceptions)
	}
	if r.Unpicked > 0 {
		text += "; rows that --where left out: " + grouped(r.Unpicked)
	}
	if r.OtherTypes != "" {
		text += "; other types, left out: " + r.OtherTypes
	}
	if r.Others > 0 {
		text += "; other rules, left out: " + grouped(r.Others)
	}
	return text
}

func withFeedAdvice(err error) error {
	switch _, isLine := errors.AsType[*feed.LineError](err); {
	case isLine:
		return fmt.Errorf("%w (--skip-invalid skips such lines)", err)
	case errors.Is(err, feed.ErrColumn):
		return withChoices(err, "--column")
	case errors.Is(err, feed.ErrRows):
		return withChoices(err, "--where")
	case errors.Is(err, feed.ErrFormat):
		return fmt.Errorf("%w with --format", err)
	case errors.Is(err, feed.ErrAllowlist):
		return fmt.Errorf("%w with --allow", err)
	case errors.Is(err, feed.ErrEverything):
		return fmt.Errorf("%w; nothing was written, and --force would go on", err)
	}
	return withTableAdvice(err)
}

// withChoices names a flag, with each value that would settle a refusal.
func withChoices(err error, flag string) error {
	refusal, ok := errors.AsType[*feed.ChoiceError](err)
	if !ok {
		return fmt.Errorf("%w with %s", err, flag)
	}
	var flags []string
	for _, choice := range refusal.Choices {
		flags = append(flags, flag+" "+shellWord(choice))
	}
	return fmt.Errorf("%w with %s", err, strings.Join(flags, " or "))
}

// shellWord quotes text from a feed so that it is safe to paste into a shell.
func shellWord(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		text = strconv.Quote(text) // the terminal must not act on it
	}
	isSpecial := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("=,._-:/@", r)
	}
	if !strings.ContainsFunc(strings.Replace(text, "!=", "=", 1), isSpecial) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// withTableAdvice names the flag that settles what a table leaves open.
func withTableAdvice(err error) error {
	if errors.Is(err, table.ErrCondition) {
		return fmt.Errorf("--where: %w", err)
	}
	if errors.Is(err, table.ErrDelimiter) {
		return fmt.Errorf("%w with --delimiter", err)
	}
	return err
}
