package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/server"
	"github.com/bloomline/bloomline/internal/server/store"
)

const passwordVariable = "BLOOMLINE_PASSWORD"

type serveCmd struct {
	Listen         string      `default:"127.0.0.1:6379" placeholder:"HOST:PORT" help:"${serve_listen}"`
	Dir            string      `default:"bloomline-data" placeholder:"DIR" help:"${serve_dir}"`
	Fsync          string      `default:"everysec" enum:"everysec,always" help:"${serve_fsync}"`
	File           []namedFile `sep:"none" placeholder:"NAME=FILE" help:"${serve_file}"`
	Import         []namedFile `sep:"none" placeholder:"NAME=FILE" help:"${serve_import}"`
	PasswordFile   string      `placeholder:"FILE" help:"A file with the password. Or set BLOOMLINE_PASSWORD."`
	TLSCert        string      `name:"tls-cert" and:"tls" placeholder:"FILE" help:"${serve_tls_cert}"`
	TLSKey         string      `name:"tls-key" and:"tls" placeholder:"FILE" help:"${serve_tls_key}"`
	MaxMemory      size        `default:"4GB" placeholder:"SIZE" help:"${serve_max_memory}"`
	MaxBuffers     size        `default:"1GB" placeholder:"SIZE" help:"${serve_max_buffers}"`
	MaxConnections int         `default:"10000" placeholder:"N" help:"${serve_max_connections}"`
}

var serveFlagHelp = kong.Vars{
	"serve_listen": "The address to listen on. All but loopback need a password. Default: ${default}.",
	"serve_dir":    "The folder in which the filters are stored. Default: ${default}.",
	"serve_fsync": "When to sync to disk: everysec or always. With everysec, a power cut may lose the last " +
		"second of writes. Default: ${default}.",
	"serve_file":            "Serve a filter file read-only, and reload it whenever it is replaced. Repeatable.",
	"serve_import":          "Copy a filter file into --dir once, so that clients can add to it. Repeatable.",
	"serve_tls_cert":        "Accept only TLS, with this PEM certificate chain.",
	"serve_tls_key":         "The certificate's private key, in PEM.",
	"serve_max_memory":      "The memory limit for all filters together. Default: ${default}.",
	"serve_max_buffers":     "The memory limit for all clients' commands and replies. Default: ${default}.",
	"serve_max_connections": "How many clients may be connected. Default: ${default}.",
}

func (*serveCmd) Help() string {
	return `Every acknowledged write survives a crash of the server.

Examples:

    bloomline serve
    redis-cli BF.ADD seen alice@example.com

    bloomline serve --file breached=breached.blf
    bloomline serve --listen :6379 --dir /var/lib/bloomline --password-file /etc/bloomline/password`
}

func (c *serveCmd) Run(e *env) error {
	log := slog.New(slog.NewTextHandler(e.stderr, nil))
	c.fitMemory(mem.Limit(), log)
	listening, err := c.listen(e, log)
	if err != nil {
		return err
	}
	defer listening.Close()
	filters, err := store.Open(store.Config{
		Dir:           c.Dir,
		SyncAlways:    c.Fsync == "always",
		MinJournal:    store.MinJournal,
		Log:           log,
		MaxMemory:     uint64(c.MaxMemory),
		ProcessMemory: uint64(c.MaxMemory + c.MaxBuffers),
	})
	if err != nil {
		return err
	}
	importErr := eachFile(c.Import, filters.Import)
	fileErr := eachFile(c.File, filters.Serve)
	if err := errors.Join(importErr, fileErr); err != nil {
		return errors.Join(err, filters.Close())
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	log.Info("ready", "address", listening.Addr(), "dir", c.Dir)
	listening.Serve(ctx, filters)
	if err := filters.Close(); err != nil {
		return err
	}
	log.Info("stopped")
	return nil
}

// fitMemory lowers the limits to what the system allows, which would otherwise
// kill the server where a client should get an error.
func (c *serveCmd) fitMemory(allowed uint64, log *slog.Logger) {
	// The program itself takes this much, and an eighth of the whole is left for garbage.
	const program = 48 << 20
	usable := size(max(allowed-allowed/8, program+1<<20) - program)
	if c.MaxMemory+c.MaxBuffers <= usable {
		return
	}
	// The buffers get what the filters leave, but at least an eighth.
	besideFilters := usable - min(usable, c.MaxMemory)
	c.MaxBuffers = min(c.MaxBuffers, max(usable/8, besideFilters))
	c.MaxMemory = min(c.MaxMemory, usable-c.MaxBuffers)
	log.Warn("lowering the memory limits to fit the cgroup or `ulimit -d`",
		"allowed", allowed, "max-memory", uint64(c.MaxMemory), "max-buffers", uint64(c.MaxBuffers))
}

// namedFile is a flag's NAME=FILE. A map would silently drop all but the last file of a name.
type namedFile struct{ name, path string }

func (f *namedFile) UnmarshalText(text []byte) error {
	f.name, f.path, _ = strings.Cut(string(text), "=")
	if f.path == "" {
		return fmt.Errorf("%q is not NAME=FILE", text)
	}
	return nil
}

func eachFile(files []namedFile, open func(name, path string) error) error {
	for _, f := range files {
		if err := open(f.name, f.path); err != nil {
			return err
		}
	}
	return nil
}

func (c *serveCmd) listen(e *env, log *slog.Logger) (*server.Server, error) {
	config := server.Config{Address: c.Listen, Limits: server.DefaultLimits, Log: log}
	config.Limits.Buffers = int64(c.MaxBuffers)
	config.Limits.Connections = c.MaxConnections
	if c.MaxConnections < 1 {
		return nil, errors.New("--max-connections must be at least 1")
	}
	var err error
	if config.Password, err = c.password(e); err != nil {
		return nil, err
	}
	if c.TLSCert != "" || c.TLSKey != "" {
		certificate, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	listening, err := server.Listen(config)
	if errors.Is(err, server.ErrExposed) {
		err = fmt.Errorf("%w; give one with --password-file or %s", err, passwordVariable)
	}
	return listening, err
}

// password returns the file's one line, without the blanks around it.
func (c *serveCmd) password(e *env) (string, error) {
	if c.PasswordFile == "" {
		return os.Getenv(passwordVariable), nil
	}
	var lines []string
	err := e.inputs.Each([]string{c.PasswordFile}, func(r *input.Reader) error {
		text, err := io.ReadAll(io.LimitReader(r, 1<<20))
		lines = strings.FieldsFunc(strings.TrimSpace(string(text)), func(c rune) bool { return c == '\r' || c == '\n' })
		return err
	})
	if err != nil {
		return "", err
	}
	if len(lines) != 1 {
		return "", fmt.Errorf("%s: a password file holds one line of text, and this has %d", c.PasswordFile, len(lines))
	}
	return lines[0], nil
}
