package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/redisfilter"
)

type pushCmd struct {
	Wait int    `placeholder:"N" help:"Fail unless N replicas of each node confirm the filter."`
	File string `arg:"" help:"The filter, or - for standard input."`
	URL  string `arg:"" help:"The Redis server, or a node of the cluster."`
	Name string `arg:"" help:"The filter's name in Redis."`
}

// replicaTimeout is how long --wait waits.
const replicaTimeout = 10 * time.Second

func (*pushCmd) Help() string {
	return `An existing filter of that name is replaced atomically, and its readers switch to the new one.
Keys that were added only to the old one are lost.

` + redisHelp + `

Examples:

    bloomline push users.blf redis://localhost:6379 users
    bloomline push --wait 1 users.blf rediss://loader@redis.example.com:6380 users`
}

func (c *pushCmd) Run(e *env) error {
	var opts []redisfilter.Option
	if c.Wait != 0 {
		opts = append(opts, redisfilter.WithWait(c.Wait, replicaTimeout))
	}
	src := e.inputs.Stdin
	if c.File != "-" {
		f, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer f.Close()
		src = f
	}
	return withRedis(c.URL, func(ctx context.Context, client redis.UniversalClient) error {
		if err := redisfilter.Push(ctx, client, c.Name, bufio.NewReader(src), opts...); err != nil {
			return fmt.Errorf("pushing %s: %w", c.File, err)
		}
		return nil
	})
}
