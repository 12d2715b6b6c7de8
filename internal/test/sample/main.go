// Command sample writes the made-up inputs of `make demo` into a folder: a list of
// addresses to block, and visitors of whom a few are on it.
package main

import (
	"bytes"
	"fmt"
	"log"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
)

const (
	listed       = 50_000
	visitors     = 2_000
	listedVisits = 5
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: sample FOLDER")
	}
	if err := write(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(dir string) error {
	order := rand.New(rand.NewPCG(1, 2)).Perm(1 << 17)
	var blocked, visits bytes.Buffer
	blocked.WriteString("# Made-up addresses from 198.18.0.0/15, which is set aside for tests.\n")
	for _, n := range order[:listed] {
		fmt.Fprintln(&blocked, address(n))
	}
	for i, n := range order[listed : listed+visitors] {
		if i%(visitors/listedVisits) == 0 {
			n = order[i]
		}
		fmt.Fprintln(&visits, address(n))
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "blocked.txt"), blocked.Bytes(), 0o666); err != nil {
		return err
	}
	fmt.Printf("Wrote %d blocked addresses and %d visitors, %d of them blocked, to %s.\n",
		listed, visitors, listedVisits, dir)
	return os.WriteFile(filepath.Join(dir, "visitors.txt"), visits.Bytes(), 0o666)
}

func address(n int) netip.Addr {
	return netip.AddrFrom4([4]byte{198, 18 + byte(n>>16), byte(n >> 8), byte(n)})
}
