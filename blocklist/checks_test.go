package blocklist_test

import (
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/blocklist"
)

func infoOfFeed(feed string) blocklist.Info {
	builder := blocklist.NewBuilder()
	if err := builder.List("drop").ReadFeed(strings.NewReader(feed)); err != nil {
		log.Fatal(err)
	}
	set, err := builder.Build()
	if err != nil {
		log.Fatal(err)
	}
	defer set.Close()
	return set.Info()
}

func ExampleInfo_Check() {
	info := infoOfFeed("0.0.0.0/1\n128.0.0.0/1\n")
	fmt.Println(info.Check())
	// Output: drop covers every IPv4 address
}

func ExampleInfo_CheckAgainst() {
	var whole strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&whole, "host%d.example\n", i)
	}
	yesterday, today := infoOfFeed(whole.String()), infoOfFeed("host0.example\n")
	if err := today.CheckAgainst(yesterday); errors.Is(err, blocklist.ErrSuspect) {
		fmt.Println("keeping the old set:", err)
	}
	// Output: keeping the old set: drop went from 2,000 entries to 1
}

func TestChecksTakeTheZeroInfo(t *testing.T) {
	info := infoOfFeed("192.0.2.1\n")
	if err := errors.Join(info.Check(), info.CheckAgainst(blocklist.Info{})); err != nil {
		t.Error(err)
	}
	if err := (blocklist.Info{}).Check(); !errors.Is(err, blocklist.ErrSuspect) {
		t.Errorf("an empty set gave %v", err)
	}
}
