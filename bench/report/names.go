package main

import (
	"fmt"
	"strconv"
	"strings"
)

var kernelNames = map[string]string{"avx512": "AVX-512", "avx2": "AVX2", "neon": "NEON", "purego": "Pure Go"}

var formNames = map[string]string{
	"integer":    "integers",
	"email":      "e-mail addresses",
	"uint32":     "32-bit integers",
	"ipv4":       "IPv4 addresses",
	"ipv6":       "IPv6 addresses",
	"uuid":       "arrays of 16 bytes",
	"mixed-case": "e-mail addresses, ignoring case",
	"url":        "URLs",
}

func (in race) String() string {
	asked, _ := strconv.ParseFloat(in.rate, 64)
	name := fmt.Sprintf("%s %s at %s", sizeName(in.keys), formNames[in.form], rateName(asked))
	if in.newKeys {
		name += ": new keys, from half full"
	}
	return name
}

func (j job) String() string {
	if j.op == "AddParallel" {
		return "`AddParallel`"
	}
	name := map[string]string{"Lookup": " lookup", "Add": " add"}[j.op]
	switch j.batch {
	case 1:
		name = "single" + name
	case largeBatch:
		name = "batch" + name
	default:
		name = fmt.Sprint("batch", name, " of ", j.batch)
	}
	if j.probes == "cached" {
		name += ", keys in cache"
	} else if j.probes != "absent" {
		name += ", " + j.probes
	}
	if j.allCores {
		name += ", all cores"
	}
	return name
}

func namesOf(jobs []job) (names []string) {
	for _, j := range jobs {
		names = append(names, j.String())
	}
	return names
}

// sizeName turns "10000000" into "10 million".
func sizeName(keys string) string {
	for i, unit := range []string{"billion", "million", "thousand"} {
		if lead, ok := strings.CutSuffix(keys, strings.Repeat("000", 3-i)); ok {
			return lead + " " + unit
		}
	}
	return keys
}

// rateName gives a rate as "1.02%", or as "1.1e-6" if it is very small.
func rateName(rate float64) string {
	if rate == 0 || rate >= 1e-4 {
		return fmt.Sprintf("%.3g%%", 100*rate)
	}
	return strings.Replace(fmt.Sprintf("%.2g", rate), "e-0", "e-", 1)
}
