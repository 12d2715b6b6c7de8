package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/signal"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

const redisHelp = `URL is redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], rediss://... for TLS, or
unix://PATH. For a cluster, name any one node. To keep the password out of the process list,
put it in REDISCLI_AUTH.`

// A shard of 4 MiB needs more than the client's few seconds on a slow link.
// Writes get the same.
const redisTimeout = time.Minute

// errRedisURL replaces the parser's own messages, which quote the URL, or pieces that may be a password's.
var errRedisURL = errors.New("the URL is not like redis://[[USER]:PASSWORD@]HOST[:PORT][/DB]; " +
	"in a password, write / ? # % as %2F %3F %23 %25")

// withRedis calls use with a client for a lone server or a cluster, whichever is
// at the URL. An interrupt cancels the context, so that use can clean up.
func withRedis(address string, use func(context.Context, redis.UniversalClient) error) error {
	u, err := url.Parse(address)
	if err != nil || !isRedisURL(u) {
		return errRedisURL
	}
	if _, given := u.User.Password(); !given {
		if password := os.Getenv("REDISCLI_AUTH"); password != "" {
			u.User = url.UserPassword(u.User.Username(), password)
		}
	}
	logging.Disable() // it would repeat each error that we report
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second interrupt kills
	client, err := connectRedis(ctx, u)
	if err != nil {
		return withoutArguments(err)
	}
	defer client.Close()
	return withoutArguments(use(ctx, client))
}

// withoutArguments cuts a command's arguments off an error. A server that does not
// know AUTH quotes them back, password and all.
func withoutArguments(err error) error {
	if err == nil {
		return nil
	}
	if message, _, quotes := strings.Cut(err.Error(), ", with args beginning with"); quotes {
		return errors.New(message)
	}
	return err
}

// isRedisURL also refuses a password whose / ? or # has cut it in two, and an
// empty host, as an unset variable leaves, which the client takes for localhost.
func isRedisURL(u *url.URL) bool {
	if u.Opaque != "" || strings.Contains(u.RawQuery+u.Fragment, "@") {
		return false
	}
	if u.Scheme == "unix" {
		return u.Host == ""
	}
	return (u.Scheme == "redis" || u.Scheme == "rediss") && u.Hostname() != "" && !strings.Contains(u.Path, "@")
}

// connectRedis asks the server for its cluster's slots. One that refuses is no cluster.
func connectRedis(ctx context.Context, address *url.URL) (redis.UniversalClient, error) {
	options, err := redis.ParseURL(address.String())
	if err != nil {
		return nil, err
	}
	probeOptions := *options // with short timeouts, so that a wrong address fails soon
	probeOptions.MaxRetries = -1
	probeOptions.DialerRetries = 1
	probe := redis.NewClient(&probeOptions)
	defer probe.Close()
	slots, err := probe.ClusterSlots(ctx).Result() //nolint:staticcheck // Redis 6 has no CLUSTER SHARDS
	if _, refused := errors.AsType[redis.Error](err); refused {
		options.ReadTimeout = cmp.Or(options.ReadTimeout, redisTimeout)
		return redis.NewClient(options), nil
	}
	if err != nil {
		if options.TLSConfig == nil && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)) {
			err = fmt.Errorf("%w; if it wants TLS, use rediss://", err)
		}
		return nil, fmt.Errorf("connecting to Redis at %s: %w", options.Addr, err)
	}
	if len(slots) == 0 || len(slots[0].Nodes) == 0 {
		return nil, fmt.Errorf("the cluster at %s serves no slots", options.Addr)
	}
	return connectCluster(*address, options.DB, slots[0].Nodes[0].Addr)
}

// connectCluster makes up for what go-redis's cluster client leaves out of a URL:
// it ignores the database, and takes no socket's path.
func connectCluster(address url.URL, db int, anyNode string) (redis.UniversalClient, error) {
	if address.Scheme == "unix" {
		address.Scheme, address.Host = "redis", anyNode // with no host, it is this machine
	}
	query := address.Query()
	query.Del("db")
	address.Path = ""
	address.RawQuery = query.Encode()
	options, err := redis.ParseClusterURL(address.String())
	if err != nil {
		return nil, err
	}
	options.ReadTimeout = cmp.Or(options.ReadTimeout, redisTimeout)
	options.NewClient = func(node *redis.Options) *redis.Client {
		node.DB = db
		return redis.NewClient(node)
	}
	return redis.NewClusterClient(options), nil
}

// urlSecrets are the places for a password. Other clients take it in the query.
var urlSecrets = []struct {
	pattern *regexp.Regexp
	hidden  string
}{
	{regexp.MustCompile(`(?s)password=.+`), "password=xxxxx"},
	{regexp.MustCompile(`(?s)://.+@`), "://xxxxx@"},
}

// hidePasswords takes the credentials of any URL among args out of a message. A
// URL in the wrong place is quoted as a file, a name or an unexpected argument.
func hidePasswords(message string, args []string) string {
	for _, arg := range args {
		for _, place := range urlSecrets {
			secret := place.pattern.FindString(arg)
			if secret == "" {
				continue
			}
			quoted := strconv.Quote(secret)
			escaped := quoted[1 : len(quoted)-1] // as %q prints it
			hide := strings.NewReplacer(secret, place.hidden, escaped, place.hidden)
			message = hide.Replace(message)
			arg = hide.Replace(arg)
		}
	}
	return message
}
