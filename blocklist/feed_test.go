package blocklist_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/netip"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bloomline/bloomline/blocklist"
)

func ExampleList_ReadFeed() {
	download := strings.NewReader("src,dst\n198.51.100.7,203.0.113.0/24\n192.0.2.1,unknown\n")
	builder := blocklist.NewBuilder()
	err := builder.List("flows").ReadFeed(download, blocklist.Columns("dst"),
		blocklist.SkipInvalid(func(e *blocklist.FeedError) { fmt.Println("skipped line", e.Line) }))
	if err != nil {
		log.Fatal(err)
	}
	set, err := builder.Build()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.ContainsAddr(netip.MustParseAddr("203.0.113.9")),
		set.ContainsAddr(netip.MustParseAddr("198.51.100.7")))
	// Output:
	// skipped line 3
	// true false
}

func TestFeedErrorsCanBeToldApart(t *testing.T) {
	list := blocklist.NewBuilder().List("feed")
	err := list.ReadFeed(strings.NewReader("198.51.100.7\n198.51.100\n"))
	if line, ok := errors.AsType[*blocklist.FeedError](err); !ok || line.Line != 2 || line.Text != "198.51.100" {
		t.Errorf("a bad line gave %v", err)
	}
	err = list.ReadFeed(strings.NewReader("198.51.100\n"), blocklist.SkipInvalid(nil))
	if !errors.Is(err, blocklist.ErrNoEntries) {
		t.Errorf("a feed of bad lines gave %v", err)
	}
	for _, feed := range []string{"<html><body>Not found</body></html>\n", "1\x009\x00", `{"a":`} {
		if err := list.ReadFeed(strings.NewReader(feed)); !errors.Is(err, blocklist.ErrFeedRefused) {
			t.Errorf("%q gave %v", feed, err)
		}
	}
	err = list.ReadFeed(io.MultiReader(strings.NewReader("198.51.100.7\n"), iotest.ErrReader(iotest.ErrTimeout)))
	if !errors.Is(err, iotest.ErrTimeout) || errors.Is(err, blocklist.ErrFeedRefused) {
		t.Errorf("a failed download gave %v", err)
	}
}

func ExampleWhere() {
	download := strings.NewReader("network,asn\n198.51.100.0/24,64496\n203.0.113.0/24,64497\n")
	builder := blocklist.NewBuilder()
	if err := builder.List("hosting").ReadFeed(download, blocklist.Where("asn=64497")); err != nil {
		log.Fatal(err)
	}
	set, err := builder.Build()
	if err != nil {
		log.Fatal(err)
	}
	defer set.Close()
	fmt.Println(set.ContainsText([]byte("198.51.100.7")), set.ContainsText([]byte("203.0.113.9")))
	// Output: false true
}

func TestWhereIsJudgedOverAllFeeds(t *testing.T) {
	feeds := []string{"ip,cc\n192.0.2.1,AQ\n", "ip,cc\n192.0.2.2,BV\n", "ip,cc\n192.0.2.3,HM\n", "192.0.2.4\n"}
	for condition, want := range map[string]error{
		"cc=AQ,BV": nil, "cc=AQ,QQ": blocklist.ErrFeedWhere, "country=AQ": blocklist.ErrFeedWhere,
		"cc": blocklist.ErrFeedWhere,
	} {
		builder := blocklist.NewBuilder()
		var err error
		for i, feed := range feeds {
			err = errors.Join(err,
				builder.List(fmt.Sprint(i)).ReadFeed(strings.NewReader(feed), blocklist.Where(condition)))
		}
		set, buildErr := builder.Build()
		if err = errors.Join(err, buildErr); !errors.Is(err, want) || err == nil && set.Info().IPv4Addresses != 3 {
			t.Errorf("%s: %v", condition, err)
		}
	}
	err := blocklist.NewBuilder().List("feed").ReadFeed(strings.NewReader("ip,class\n192.0.2.1,benign\n"))
	if !errors.Is(err, blocklist.ErrFeedRows) || !strings.Contains(err.Error(), "class!=benign") {
		t.Error(err)
	}
}
