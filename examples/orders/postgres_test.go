//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// startPostgres runs a new server on loopback until the test ends.
func startPostgres(t *testing.T) *pgxpool.Pool {
	t.Helper()
	dir := t.TempDir()
	account := unprivileged(t, dir)
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(postgresTool(t, name), append(args, "-D", filepath.Join(dir, "data"))...)
		cmd.Dir = dir
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: account}
		return cmd
	}
	initdb := command("initdb", "--no-sync", "--no-locale", "--auth=trust", "--username=shop")
	if out, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	var port int
	server := testenv.Serve(t, "ready to accept connections", func() *exec.Cmd {
		port = testenv.FreePort(t)
		return command("postgres", "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-k", "", "-F",
			"-c", "shared_preload_libraries=pg_stat_statements")
	})
	t.Cleanup(func() {
		// A kill would leave its workers and its shared memory behind.
		testenv.Check(t, server.Process.Signal(syscall.SIGINT))
		testenv.Check(t, server.Wait())
	})

	db, err := pgxpool.New(t.Context(), fmt.Sprintf("postgres://shop@127.0.0.1:%d/postgres?sslmode=disable", port))
	testenv.Check(t, err)
	t.Cleanup(db.Close)
	return db
}

// postgresTool also looks where Debian keeps the server's programs, off the PATH.
func postgresTool(t *testing.T, name string) string {
	t.Helper()
	if paths, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(paths) > 0 {
		return paths[len(paths)-1]
	}
	return testenv.Tool(t, name)
}

// unprivileged hands dir to an account that PostgreSQL will run as, which root
// is not. It returns nil if the present account will do.
func unprivileged(t *testing.T, dir string) *syscall.Credential {
	t.Helper()
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	testenv.Check(t, err)
	uid, err := strconv.Atoi(nobody.Uid)
	testenv.Check(t, err)
	gid, err := strconv.Atoi(nobody.Gid)
	testenv.Check(t, err)
	testenv.Check(t, os.Chown(dir, uid, gid))
	testenv.Check(t, os.Chmod(filepath.Dir(dir), 0o711)) // the test's own folder
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}
