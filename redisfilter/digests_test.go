package redisfilter

import (
	"bytes"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testredis"
)

// The file holds the SHA-1 of 0 to 99 as bytes, and of 100 to 119 as text, which its release did not decode.
func TestAHexFilterFindsDigestsByTheirText(t *testing.T) {
	onLoneServer(t, func(ctx context.Context, server *testredis.Node) {
		stored, err := os.ReadFile("../internal/cli/testdata/hex-v1.blf")
		testenv.Check(t, errors.Join(err, Push(ctx, server.Client, "f", bytes.NewReader(stored))))
		f, err := Open[string](ctx, server.Client, "f")
		testenv.Check(t, err)
		for i := range 140 {
			found, err := f.Contains(ctx, fmt.Sprintf("%x", sha1.Sum(fmt.Append(nil, i))))
			if err != nil || found != (i < 120) {
				t.Errorf("digest %d: %t, %v", i, found, err)
			}
		}
	})
}
