package blocklist

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/bloomline/bloomline/internal/parse/feed"
	"github.com/bloomline/bloomline/internal/parse/table"
)

// Errors of [List.ReadFeed], for errors.Is.
var (
	ErrNoEntries     = feed.ErrNoEntries  // the feed lists nothing, as a failed download does
	ErrFeedColumn    = feed.ErrColumn     // [Columns] must say where the entries are
	ErrFeedRows      = feed.ErrRows       // [Where] must say which rows to read
	ErrFeedDelimiter = table.ErrDelimiter // [Delimiter] must say what separates the cells
	ErrFeedFormat    = feed.ErrFormat     // [Format] must say what the feed is
	ErrFeedAllows    = feed.ErrAllowlist  // the feed is for [Builder.Allowlist]

	// ErrFeedWhere is a mistake in a [Where] condition. [Builder.Build] returns it too.
	ErrFeedWhere = table.ErrCondition

	// ErrFeedRefused is every other refusal of a whole feed: an error page, binary
	// data, a file that is cut short or could mean two things.
	ErrFeedRefused = errors.New("the feed is refused")
)

// FeedError reports a damaged line of a feed.
type FeedError struct {
	Line   int64  // from 1
	Text   string // the start of the line
	Reason error
}

func (e *FeedError) Error() string { return (*feed.LineError)(e).Error() }

// Unwrap returns the Reason.
func (e *FeedError) Unwrap() error { return e.Reason }

// FeedOption settles something that a feed cannot say for itself.
type FeedOption func(*feedOptions)

type feedOptions struct {
	feed.Options
	err error // of an option that is malformed
}

// Columns chooses a table's columns by name or by number from 1, the keys of
// JSON, or a firewall's sets. Two columns joined by a dash, as in "start-end", are a range. A feed
// without columns ignores it.
func Columns(columns ...string) FeedOption {
	return func(o *feedOptions) { o.Columns = append(o.Columns, columns...) }
}

// Where reads only the rows that meet a condition: "country=AQ,BV" picks the rows
// with one of those values, and "country!=AQ,BV" the others. The column is a name,
// a number from 1, or a path in JSON. Letter case and surrounding space make no
// difference, and a value with a comma goes in double quotes. Several conditions
// must all hold.
//
// A feed without the column ignores the condition, and one with no such rows adds
// nothing. But if no feed had the column, or no row had one of the values,
// [Builder.Build] returns [ErrFeedWhere].
func Where(condition string) FeedOption {
	var parsed table.Condition
	err := parsed.UnmarshalText([]byte(condition))
	return func(o *feedOptions) {
		o.Where = append(o.Where, parsed)
		o.err = errors.Join(o.err, err)
	}
}

// Format names the feed's format, such as "adblock", which is otherwise recognised.
func Format(name string) FeedOption { return func(o *feedOptions) { o.Format = name } }

// Delimiter gives the byte between a table's cells. A space stands for any white space.
func Delimiter(between byte) FeedOption {
	return func(o *feedOptions) { o.Delimiter = table.Delimiter(between) }
}

// SkipInvalid reads on past damaged lines, unless they are most of the feed, and
// passes each to report, which may be nil.
func SkipInvalid(report func(*FeedError)) FeedOption {
	if report == nil {
		report = func(*FeedError) {}
	}
	return func(o *feedOptions) { o.Skip = func(e *feed.LineError) { report((*FeedError)(e)) } }
}

// ReadFeed adds the entries of a published list: addresses, networks, ranges,
// domains or e-mail addresses, in any format that docs/feeds.md names. It honours
// the feed's own exceptions, which in the allowlist are the entries. It refuses a
// line that it cannot read, whatever could mean two things, an error page, and a
// feed with no entries.
//
// A damaged line is a [*FeedError], and a feed that lists nothing is [ErrNoEntries].
// One that needs an option is [ErrFeedColumn], [ErrFeedRows], [ErrFeedDelimiter] or
// [ErrFeedFormat], and one that belongs in the allowlist is [ErrFeedAllows]. A malformed
// condition is [ErrFeedWhere]. An error of r is passed on, and any other is [ErrFeedRefused].
//
// After an error the list holds part of the feed, so do not build from it.
func (l *List) ReadFeed(r io.Reader, opts ...FeedOption) error {
	options := feedOptions{Options: feed.Options{Allow: l.allows}}
	for _, opt := range opts {
		opt(&options)
	}
	if options.err != nil {
		return options.err
	}
	l.conditions = append(l.conditions, options.Where...)
	src := &source{Reader: r}
	_, err := feed.Read(src, l, options.Options)
	if errors.Is(err, feed.ErrNonePicked) {
		return nil
	}
	if refusal, ok := errors.AsType[*feed.ChoiceError](err); ok {
		return fmt.Errorf("%w, such as %q", err, refusal.Choices[0])
	}
	if line, ok := errors.AsType[*feed.LineError](err); ok {
		return (*FeedError)(line)
	}
	named := []error{nil, src.err, ErrNoEntries, ErrFeedColumn, ErrFeedDelimiter, ErrFeedFormat, ErrFeedAllows}
	if slices.ContainsFunc(named, func(name error) bool { return errors.Is(err, name) }) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrFeedRefused, err)
}

// checkConditions reports a [Where] condition that none of the feeds bore out.
func (b *Builder) checkConditions() error {
	conditions := slices.Clone(b.allow.conditions)
	for _, list := range b.lists {
		conditions = append(conditions, list.conditions...)
	}
	return table.CheckConditions(conditions)
}

// source keeps its reader's failure, which is no fault of the feed.
type source struct {
	io.Reader
	err error
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}
