package firewall_test

import (
	"fmt"
	"log"
	"net/netip"
	"os"
	"time"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/firewall"
)

// As root. The list and the ban stay in force after the program ends.
func Example() {
	set, err := blocklist.Open("bad.blf")
	if err != nil {
		log.Fatal(err)
	}
	defer set.Close()
	var wall firewall.Firewall
	if err := wall.Load(set, firewall.Options{File: "bad.blf", Outbound: true}, "eth0"); err != nil {
		log.Fatal(err)
	}
	if err := wall.Ban(netip.MustParsePrefix("198.51.100.7/32"), 10*time.Minute); err != nil {
		log.Fatal(err)
	}
	status, err := wall.Status()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(status.Interfaces[0].In.Dropped, "packets dropped")
}

// Each interface keeps its options, apart from those that the function changes.
func ExampleFirewall_Update() {
	set, err := blocklist.Open("bad.blf")
	if err != nil {
		log.Fatal(err)
	}
	defer set.Close()
	allowReplies := func(_ string, opts *firewall.Options) error {
		opts.File, opts.Replies = "bad.blf", true
		return nil
	}
	if err := new(firewall.Firewall).Update(set, allowReplies, "eth0", "eth1"); err != nil {
		log.Fatal(err)
	}
}

func ExampleWriteNft() {
	builder := blocklist.NewBuilder()
	feed := builder.List("feed")
	for _, network := range []string{"198.51.100.0/24", "192.168.0.0/16"} {
		if err := feed.AddPrefix(netip.MustParsePrefix(network)); err != nil {
			log.Fatal(err)
		}
	}
	set, err := builder.Build()
	if err != nil {
		log.Fatal(err)
	}
	defer set.Close()
	if err := firewall.WriteNft(os.Stdout, set, firewall.ExportOptions{}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// table inet bloomline {
	// 	set listed4 { type ipv4_addr; flags interval; }
	// 	set listed6 { type ipv6_addr; flags interval; }
	// }
	// flush set inet bloomline listed4
	// flush set inet bloomline listed6
	// add element inet bloomline listed4 {
	// 	198.51.100.0/24,
	// }
}
