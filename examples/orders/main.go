// Orders serves orders from PostgreSQL through a Redis cache, with a Bloom
// filter before both that turns away made-up ids.
//
//	go run ./orders -postgres postgres://localhost/shop -redis localhost:6379
//	curl -d '{"item": "kettle", "cents": 2499}' localhost:8080/orders
//	curl localhost:8080/orders/ID
//	curl localhost:8080/stats
//
// The filter lives in this process, so it must be the table's only writer.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"log/slog"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/guard"
)

const maxOrderBytes = 1 << 16

func main() {
	postgresURL := flag.String("postgres", "", "PostgreSQL `URL`; by default the PG* variables")
	redisAddr := flag.String("redis", "localhost:6379", "Redis `address`")
	listen := flag.String("listen", "localhost:8080", "`address` to serve on")
	flag.Parse()

	ctx := context.Background()
	db, err := pgxpool.New(ctx, *postgresURL)
	if err != nil {
		log.Fatal(err)
	}
	// Without retries, a cache that is down delays no request.
	cache := redis.NewClient(&redis.Options{Addr: *redisAddr, MaxRetries: -1, DialerRetries: 1})
	s, err := newStore(ctx, db, cache)
	if err != nil {
		log.Fatal(err)
	}
	go rebuildHourly(ctx, s)
	server := http.Server{Addr: *listen, Handler: routes(s), ReadTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

// rebuildHourly builds the first filter, and then keeps its size in step with the table.
func rebuildHourly(ctx context.Context, s *store) {
	for {
		if _, err := s.rebuild(ctx); err != nil {
			slog.Error("filter not rebuilt", "error", err)
		}
		time.Sleep(time.Hour)
	}
}
func routes(s *store) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /orders/{id}", func(w http.ResponseWriter, r *http.Request) {
		o, err := s.orders.Get(r.Context(), r.PathValue("id"))
		reply(w, o, err)
	})
	mux.HandleFunc("POST /orders", func(w http.ResponseWriter, r *http.Request) {
		var o order
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxOrderBytes)).Decode(&o); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if o.Item == "" || !isText(o.Item) {
			http.Error(w, `an order needs an "item" of plain text`, http.StatusBadRequest)
			return
		}
		o.ID = rand.Text()
		reply(w, o, s.place(r.Context(), o))
	})
	mux.HandleFunc("GET /stats", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, s.orders.Stats(), nil)
	})
	return mux
}

func reply[T any](w http.ResponseWriter, body T, err error) {
	switch {
	case errors.Is(err, guard.ErrNotFound):
		http.Error(w, "no such order", http.StatusNotFound)
	case err != nil:
		slog.Error("request failed", "error", err)
		http.Error(w, "try again later", http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body) // fails only when the client has left
	}
}
