package rolling_test

import (
	"fmt"
	"log"
	"time"

	"github.com/bloomline/bloomline/rolling"
)

func Example() {
	// About a million events an hour, and each is handled once in that hour.
	seen, err := rolling.New[string](time.Hour, 1_000_000, 1e-9)
	if err != nil {
		log.Fatal(err)
	}
	for _, event := range []string{"order-17", "order-18", "order-17"} {
		isNew, err := seen.AddIfAbsent(event)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event, isNew)
	}
	// Output:
	// order-17 true
	// order-18 true
	// order-17 false
}

func ExampleNewEventTime() {
	seen, err := rolling.NewEventTime[string](time.Hour, 1000, 1e-9)
	if err != nil {
		log.Fatal(err)
	}
	start := time.Date(2026, time.March, 1, 9, 0, 0, 0, time.UTC)
	for _, after := range []time.Duration{0, 10 * time.Minute, 3 * time.Hour} {
		if err := seen.Advance(start.Add(after)); err != nil {
			log.Fatal(err)
		}
		isNew, err := seen.AddIfAbsent("disk full")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(after, isNew)
	}
	// Output:
	// 0s true
	// 10m0s false
	// 3h0m0s true
}
