package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/bloomline/bloomline/internal/server"
	"github.com/bloomline/bloomline/internal/server/store"
	"github.com/bloomline/bloomline/redisfilter"
)

type pullCmd struct {
	Output string `short:"o" required:"" placeholder:"FILE" help:"The file to write. It is replaced atomically."`
	URL    string `arg:"" help:"The server, or a node of the cluster."`
	Name   string `arg:"" help:"The filter's name on the server."`
}

func (*pullCmd) Help() string {
	return `It copies a filter that push stored in Redis, or one that BF.* commands made in RedisBloom or in
bloomline serve. The copy has every key that was added before the pull began.

` + redisHelp + `

Examples:

    bloomline pull redis://localhost:6379 users -o users.blf`
}

func (c *pullCmd) Run(e *env) error {
	if c.Output == "-" {
		return errors.New("pull writes a file; give -o its name")
	}
	return withRedis(c.URL, func(ctx context.Context, client redis.UniversalClient) error {
		// The output comes first, so that a bad path costs no download, and pulls to one file keep their order.
		out, err := e.beginOutput(c.Output, nil)
		if err != nil {
			return err
		}
		defer out.Abort()
		filter, err := pull(ctx, client, c.Name)
		if err != nil {
			return err
		}
		return out.Commit(filter)
	})
}

// pull tells by the key's type whether the server holds the filter itself, or push's shards.
func pull(ctx context.Context, client redis.UniversalClient, name string) (io.WriterTo, error) {
	keyType := client.Type(ctx, name).Val() // after an error, redisfilter meets and reports it
	if keyType == server.TypeName {
		return store.Fetch(func(cursor int64) (int64, []byte, error) {
			chunk, err := client.BFScanDump(ctx, name, cursor).Result()
			return chunk.Iter, []byte(chunk.Data), err
		})
	}
	filter, err := redisfilter.Pull(ctx, client, name)
	if keyType == "none" && err != nil && strings.Contains(err.Error(), "unknown command") {
		// This is bloomline serve, which lacks the commands for strings that Pull uses.
		err = fmt.Errorf("the server has no filter named %q", name)
	}
	return filter, err
}
