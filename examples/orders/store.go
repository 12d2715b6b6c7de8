package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math/rand/v2"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/concurrent"
	"github.com/bloomline/bloomline/guard"
)

const (
	falsePositiveRate = 0.01
	minCapacity       = 1000

	// Orders cached together would expire together without the jitter.
	cacheLife   = 10 * time.Minute
	cacheJitter = 5 * time.Minute

	schema = `CREATE TABLE IF NOT EXISTS orders (id text PRIMARY KEY, item text NOT NULL, cents bigint NOT NULL)`
)

type order struct {
	ID    string `json:"id"`
	Item  string `json:"item"`
	Cents int64  `json:"cents"`
}

// A store looks orders up in a filter, then in Redis, then in PostgreSQL.
type store struct {
	db     *pgxpool.Pool
	cache  *redis.Client
	orders *guard.Guard[string, order]
}

// newStore returns a store that serves at once, and is guarded from its first rebuild on.
func newStore(ctx context.Context, db *pgxpool.Pool, cache *redis.Client) (*store, error) {
	if _, err := db.Exec(ctx, schema); err != nil {
		return nil, err
	}
	filter, err := concurrent.New[string](minCapacity, falsePositiveRate)
	if err != nil {
		return nil, err
	}
	s := &store{db: db, cache: cache}
	s.orders = guard.New(guard.Local(filter), s.load)
	return s, nil
}

// rebuild gives the guard a filter with capacity for a quarter more orders than there are.
func (s *store) rebuild(ctx context.Context) (*concurrent.Filter[string], error) {
	var rows uint64
	if err := s.db.QueryRow(ctx, `SELECT count(*) FROM orders`).Scan(&rows); err != nil {
		return nil, err
	}
	filter, err := concurrent.New[string](max(rows+rows/4, minCapacity), falsePositiveRate)
	if err != nil {
		return nil, err
	}
	return filter, s.orders.Rebuild(ctx, guard.Local(filter), s.listIDs)
}

func (s *store) listIDs(ctx context.Context, add func(string) error) error {
	rows, err := s.db.Query(ctx, `SELECT id FROM orders`)
	if err != nil {
		return err
	}
	var id string
	_, err = pgx.ForEachRow(rows, []any{&id}, func() error { return add(id) })
	return err
}

// place stores a new order. Its id is chosen beforehand, since the filter must
// have it before the row exists.
func (s *store) place(ctx context.Context, o order) error {
	return s.orders.Write(ctx, o.ID, func(ctx context.Context) error {
		_, err := s.db.Exec(ctx, `INSERT INTO orders VALUES ($1, $2, $3)`, o.ID, o.Item, o.Cents)
		return err
	})
}

// load runs only for ids that the filter lets through. It does not cache "not
// found", which would hide an order placed a moment later.
func (s *store) load(ctx context.Context, id string) (order, error) {
	var o order
	if !isText(id) {
		return o, guard.ErrNotFound
	}
	cached, err := s.cache.Get(ctx, cacheKey(id)).Bytes()
	if err == nil && json.Unmarshal(cached, &o) == nil {
		return o, nil
	}
	err = s.db.QueryRow(ctx, `SELECT id, item, cents FROM orders WHERE id = $1`, id).Scan(&o.ID, &o.Item, &o.Cents)
	if errors.Is(err, pgx.ErrNoRows) {
		return o, guard.ErrNotFound
	}
	if err != nil {
		return o, err
	}
	encoded, err := json.Marshal(o)
	if err == nil {
		err = s.cache.Set(ctx, cacheKey(id), encoded, cacheLife+rand.N(cacheJitter)).Err()
	}
	if err != nil {
		slog.Warn("order not cached", "id", id, "error", err)
	}
	return o, nil
}

// isText reports whether PostgreSQL takes s as text. It fails a query with any other.
func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

func cacheKey(id string) string { return "order:" + id }
