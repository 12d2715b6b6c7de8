package bpf_test

import (
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/cilium/ebpf"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func countKeys(m *ebpf.Map) (n int) {
	for key, _ := m.NextKeyBytes(nil); key != nil; key, _ = m.NextKeyBytes(key) {
		n++
	}
	return n
}

func TestBans(t *testing.T) {
	j := newJudge(t, setOf(t, nil, []netip.Prefix{cidr("198.51.100.1/32"), cidr("2001:db8::1/128")}), settings{})
	j.ban("::/1", 0, "")
	j.expect(false, "198.51.100.7 ::ffff:198.51.100.7 8000:: 2001:db8::1")
	j.expect(true, "2001:db8::7 7fff:ffff::")
	j.ban("198.51.96.0/19", time.Hour, "")
	j.ban("10.0.0.0/7", time.Hour, "")
	j.expect(true, "198.51.96.0 198.51.127.255 ::ffff:198.51.100.7 11.0.0.1")
	j.expect(false, "198.51.95.255 198.51.128.0 198.51.100.1 10.0.0.1")

	for bits := 2; bits <= 128; bits++ { // these end at once, and must not hide the wider ones
		j.ban(netip.PrefixFrom(ip("2001:db8::7"), bits).Masked().String(), time.Nanosecond, "brief")
	}
	j.ban("198.51.100.7/32", time.Nanosecond, "")
	j.expect(true, "2001:db8::7 198.51.100.7")
	covering, err := j.Bans.Covering(ip("2001:db8::7"))
	if err != nil || len(covering) != 1 || covering[0].Network != cidr("::/1") {
		t.Errorf("covered by %v: %v", covering, err)
	}
	for network, want := range map[string]bool{
		"::/1": true, "198.51.96.0/19": true, "2001:db8::/32": false, "11.0.0.0/8": false,
	} {
		if lifted, err := j.Bans.Remove(cidr(network), ""); lifted != want || err != nil {
			t.Errorf("lifting %s: %v, %v", network, lifted, err)
		}
	}
	j.expect(false, "2001:db8::7 198.51.100.7")

	// With the time of the last sweep forgotten, the next ban sweeps.
	screen, err := j.Bans.Screen.LookupBytes(uint32(0))
	testenv.Check(t, err)
	binary.NativeEndian.PutUint64(screen, 1<<63)
	testenv.Check(t, j.Bans.Screen.Put(uint32(0), screen))
	j.ban("2001:db8:7::/48", 0, "")
	j.expect(true, "11.0.0.1 2001:db8:7::1")
	bans, err := j.Bans.InForce()
	networks, owners := countKeys(j.Bans.Trie), countKeys(j.Bans.Owners)
	if networks != 2 || owners != 0 || len(bans) != 2 {
		t.Errorf("%d networks and %d owners are stored, and %v in force: %v", networks, owners, bans, err)
	}
}

// A banModel is a plainly right record of bans: how long each owner's ban of each network lasts.
type banModel map[ownedBan]time.Duration

type ownedBan struct{ network, tag string }

// forever stands for a ban with no end.
const forever = 1000 * time.Hour

// add takes a ban of a nanosecond for one that has ended at once.
func (m banModel) add(ban ownedBan, d time.Duration) {
	if ban.tag == "" {
		d = max(d, m[ban])
	}
	m[ban] = d
	if d == time.Nanosecond {
		delete(m, ban)
	}
}

// lift reports whether it removed any ban. An empty network or tag matches all.
func (m banModel) lift(network, tag string) bool {
	before := len(m)
	maps.DeleteFunc(m, func(ban ownedBan, _ time.Duration) bool {
		return (network == "" || ban.network == network) && (tag == "" || ban.tag == tag)
	})
	return len(m) < before
}

func TestTaggedBansFollowAModel(t *testing.T) {
	j := newJudge(t, setOf(t, nil, nil), settings{})
	r := rand.New(rand.NewPCG(1, 0))
	networks := []string{"198.51.100.7/32", "198.51.100.0/24", "2001:db8::7/128"}
	tags := []string{"", "ssh", "ssh2", "mail"}
	model := banModel{}
	for step := range 1000 {
		k := ownedBan{networks[r.IntN(len(networks))], tags[r.IntN(len(tags))]}
		switch choice := r.IntN(20); {
		case choice == 0:
			model.lift("", k.tag)
			testenv.Check(t, j.Bans.RemoveAll(k.tag))
		case choice < 8:
			lifted, err := j.Bans.Remove(cidr(k.network), k.tag)
			if lifted != model.lift(k.network, k.tag) || err != nil {
				t.Fatalf("step %d: lifting %v: %v, %v", step, k, lifted, err)
			}
		default:
			d := []time.Duration{time.Nanosecond, 10 * time.Hour, 20 * time.Hour, forever}[r.IntN(4)]
			j.ban(k.network, d%forever, k.tag)
			model.add(k, d)
		}

		bans, err := j.Bans.InForce()
		testenv.Check(t, err)
		got := banModel{}
		var anyIPv4, anyIPv6 bool
		for _, ban := range bans {
			if ban.Left == 0 {
				ban.Left = forever
			}
			got[ownedBan{ban.Network.String(), ban.Tag}] = ban.Left.Round(10 * time.Hour)
			anyIPv4 = anyIPv4 || ban.Network.Addr().Is4()
			anyIPv6 = anyIPv6 || ban.Network.Addr().Is6()
		}
		if !maps.Equal(got, model) || len(bans) != len(model) {
			t.Fatalf("step %d: %v are in force, want %v", step, bans, model)
		}
		j.expect(anyIPv4, "198.51.100.7")
		j.expect(anyIPv6, "2001:db8::7")
	}
}
