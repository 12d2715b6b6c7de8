//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

const realOrders, madeUpIDs = 10_000, 100_000

func TestOrders(t *testing.T) {
	testenv.SkipIfShort(t)
	ctx := t.Context()
	redisAddr, _ := testenv.Redis(t)
	cache := redis.NewClient(&redis.Options{Addr: redisAddr, ReadTimeout: time.Minute})
	defer cache.Close()
	db := startPostgres(t)
	s, err := newStore(ctx, db, cache)
	testenv.Check(t, err)
	_, err = db.Exec(ctx, fmt.Sprintf(`CREATE EXTENSION pg_stat_statements;
		INSERT INTO orders SELECT 'A' || n, 'kettle', n FROM generate_series(0, %d) n`, realOrders-1))
	testenv.Check(t, err)

	handler := routes(s)
	request := func(method, path, body string, wantStatus int) (o order) {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(body)))
		if w.Code != wantStatus {
			t.Fatalf("%s %s: status %d, want %d", method, path, w.Code, wantStatus)
		}
		if w.Code == http.StatusOK {
			testenv.Check(t, json.Unmarshal(w.Body.Bytes(), &o))
		}
		return o
	}
	// queries returns how many lookups PostgreSQL itself counts for ids first to end-1.
	queries := func(first, end, wantStatus int) (calls int) {
		_, err := db.Exec(ctx, `SELECT pg_stat_statements_reset()`)
		testenv.Check(t, err)
		for n := first; n < end; n++ {
			o := request("GET", fmt.Sprint("/orders/A", n), "", wantStatus)
			if wantStatus == http.StatusOK && o.Cents != int64(n) {
				t.Fatalf("order %d came back as %+v", n, o)
			}
		}
		testenv.Check(t, db.QueryRow(ctx, `SELECT coalesce(sum(calls), 0)::int FROM pg_stat_statements
			WHERE query LIKE 'SELECT id, item, cents FROM orders%'`).Scan(&calls))
		return calls
	}

	if got := queries(realOrders, realOrders+100, http.StatusNotFound); got != 100 {
		t.Errorf("before the fill, 100 made-up ids caused %d queries", got)
	}
	request("GET", "/orders/%ff%00", "", http.StatusNotFound)
	request("POST", "/orders", `{"item": "\u0000"}`, http.StatusBadRequest)
	filter, err := s.rebuild(ctx)
	testenv.Check(t, err)

	// Fill the capacity that the rebuild left, so that the filter is at its stated rate.
	for range realOrders / 4 {
		placed := request("POST", "/orders", `{"item": "teapot", "cents": 1250}`, http.StatusOK)
		if got := request("GET", "/orders/"+placed.ID, "", http.StatusOK); got != placed || got.Item != "teapot" {
			t.Fatalf("placed %+v, got %+v", placed, got)
		}
	}
	got, predicted := queries(realOrders, realOrders+madeUpIDs, http.StatusNotFound), falsePositiveRate*madeUpIDs
	t.Logf("%d made-up ids caused %d queries; the rate asked for predicts %.0f, the filter's bits %.0f",
		madeUpIDs, got, predicted, filter.EstimatedRate()*madeUpIDs)
	if math.Abs(float64(got)-predicted) > predicted/4 { // over five standard deviations
		t.Error("the queries are far from the prediction")
	}
	if stats := s.orders.Stats(); stats.InVain != uint64(got) || stats.Stopped != uint64(madeUpIDs-got) {
		t.Errorf("the guard counted %+v", stats)
	}

	cold := queries(0, realOrders, http.StatusOK)
	warm := queries(0, realOrders, http.StatusOK)
	if cold != realOrders || warm != 0 {
		t.Errorf("real orders caused %d queries, and %d once cached", cold, warm)
	}
	checkExpiry(t, cache)
}

// checkExpiry checks that cached orders expire, and not all at once.
func checkExpiry(t *testing.T, cache *redis.Client) {
	shortest, longest := time.Hour, time.Duration(0)
	for n := range 200 {
		life, err := cache.TTL(t.Context(), cacheKey(fmt.Sprint("A", n))).Result()
		testenv.Check(t, err)
		shortest, longest = min(shortest, life), max(longest, life)
	}
	if shortest <= 0 || longest-shortest < cacheJitter/2 {
		t.Errorf("cached orders expire in %v to %v", shortest, longest)
	}
}
