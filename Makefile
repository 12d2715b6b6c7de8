MODULES := . examples bench
TARGETS := linux/arm64 linux/386 linux/s390x darwin/arm64 freebsd/amd64 windows/amd64
SKIPS   := $(CURDIR)/build/skipped.txt
DEMO    := build/demo
# A count, since Go 1.26 sometimes reports the end of a duration as a failure.
FUZZTIME ?= 100000x

# Where `make install` puts things, each under DESTDIR. fail2ban reads only /etc.
PREFIX     ?= /usr/local
BINDIR     ?= $(PREFIX)/bin
DATADIR    ?= $(PREFIX)/share
UNITDIR    ?= $(PREFIX)/lib/systemd/system
ZSHDIR     ?= $(DATADIR)/zsh/site-functions
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX:%/=%)),/etc,$(PREFIX)/etc)
# The binary to install. `make package` gives one for each architecture.
BINARY     ?= bin/bloomline

SOURCES   := go.mod $(shell find . -path ./build -prune -o '(' -name '*.go' -o -name '*.s' ')' -print)
GENERATED := $(addprefix build/share/,bloomline.1 completion.bash completion.zsh completion.fish copyright)

# each runs a command in every one of some modules.
each = set -e; for module in $(1); do (cd $$module && $(2)); done

.DELETE_ON_ERROR:
.PHONY: all install uninstall package
.PHONY: build demo test test-variants long fuzz lint generate bench bench-full bench-report bench-parts
.PHONY: bench-arm64 count-arm64 model-arm64

all: bin/bloomline $(GENERATED)

build:
	go build -o bin/bloomline ./cmd/bloomline

# These are rules for files, so that `sudo make install` after `make` needs no Go.
bin/bloomline: $(SOURCES)
	go build -o $@ ./cmd/bloomline

build/share/bloomline.1: $(SOURCES)
	@mkdir -p $(@D)
	go run ./internal/cli/manpage >$@

build/share/completion.%: bin/bloomline
	@mkdir -p $(@D)
	bin/bloomline completion $* >$@

build/share/copyright: LICENSE go.mod scripts/licences.sh
	@mkdir -p $(@D)
	sh scripts/licences.sh >$@

install: $(BINARY) $(GENERATED)
install uninstall:
	@DESTDIR="$(DESTDIR)" BINARY="$(BINARY)" BINDIR="$(BINDIR)" DATADIR="$(DATADIR)" UNITDIR="$(UNITDIR)" \
		ZSHDIR="$(ZSHDIR)" SYSCONFDIR="$(SYSCONFDIR)" sh scripts/install.sh $@

# Writes a .deb and a tarball for each architecture to build/dist.
ARCHES     ?= amd64 arm64
BUILDFLAGS ?= -trimpath
VERSION    ?= 0.0.0+$(shell TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=%cd.%h)
package: $(GENERATED)
	@set -e; for arch in $(ARCHES); do \
		BUILDFLAGS="$(BUILDFLAGS)" sh scripts/package.sh "$(VERSION)" $$arch; done

demo: build
	go run ./internal/test/sample $(DEMO)
	bin/bloomline build -o $(DEMO)/blocked.blf --keys ip $(DEMO)/blocked.txt
	bin/bloomline info $(DEMO)/blocked.blf
	bin/bloomline check $(DEMO)/blocked.blf $(DEMO)/visitors.txt

test:
	@mkdir -p build && : >"$(SKIPS)"
	@export BLOOMLINE_SKIP_LOG="$(SKIPS)"; $(call each,. examples,go test -count=1 -vet=off ./...)
	@cd bench && go test -count=1 -vet=off ./report ./filters ./arm64
	@$(MAKE) --no-print-directory test-variants
	@if [ -s "$(SKIPS)" ]; then echo "Skipped:"; sort -u "$(SKIPS)" | sed 's/^/  /'; else echo "Nothing was skipped."; fi

# The same files and bits under the race detector, other build tags and other CPUs.
test-variants:
	@BLOOMLINE_SKIP_LOG="$(SKIPS)" sh scripts/test-variants.sh

# Gigabyte files and billions of keys: about 10 GB of memory and of disk.
long:
	$(call each,$(MODULES),go test -count=1 -p 1 -tags long -run '^TestLong' -timeout 1h -v ./...)

fuzz:
	@set -e; for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done

# golangci-lint vets this machine's target.
# Code that is never run compiles in half the time without optimisation.
QUICKLY := -gcflags='all=-N -l -dwarf=false'
lint: export GOGC = 400
# A shared cache holds other checkouts' paths, which defeat the exclusion rules.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/build/lint-cache
lint:
	$(call each,$(MODULES) gen,go mod tidy -diff && golangci-lint run)
	@set -e; for target in $(TARGETS); do echo "go build and go vet for $$target"; \
		export GOOS=$${target%/*} GOARCH=$${target#*/}; go build $(QUICKLY) ./...; go vet $(QUICKLY) -tags long ./...; done
	go vet -tags purego,nommap ./asm ./internal/core/linear ./internal/mem ./internal/file ./mmap
	cd bench && GOARCH=arm64 go vet $(QUICKLY) ./filters

generate:
	cd gen && go generate ./...

# BOOST is the absolute path of the folder that holds boost/bloom.hpp. `make test` reads it too.
# BENCHFLAGS can narrow the run.
# Where the first run used AVX-512, a second one times AVX2 too.
bench:
	@mkdir -p build
	cd bench && go run ./filters -boost "$(BOOST)" $(SIZES) $(BENCHFLAGS) >../build/bench.txt
	if grep -q '^kernel: avx512' build/bench.txt; then cd bench && GODEBUG=cpu.avx512f=off go run ./filters \
		-boost "$(BOOST)" -peers 'boost|parquet-go(-prefetch)?$$|bare-reads' $(SIZES) $(BENCHFLAGS) >>../build/bench.txt; fi
	cd bench && go run ./report <../build/bench.txt

# The published run, which adds filters of a billion keys.
bench-full: SIZES = -keys 2e5,1e7,1e9
bench-full: bench

# Proves under an emulator that the benchmark runs on arm64. Its times mean nothing, and are dropped.
bench-arm64:
	@mkdir -p build
	cd bench && GOARCH=arm64 go run -exec qemu-aarch64 ./filters -keys 2e3 -pool 16384 -turn 1us -rounds 1 -boost none >../build/bench-arm64.txt
	grep -q '^kernel: neon' build/bench-arm64.txt
	cd bench && go run ./report <../build/bench-arm64.txt >/dev/null
	@rm build/bench-arm64.txt

# Counts instructions under emulators, for arm64 and AVX2, in a small filter and a large one. These are not times.
count-arm64:
	cd bench && go run ./arm64 -capacity 200000
	cd bench && go run ./arm64 -capacity 10000000

# Models the cycles of those instructions with llvm-mca. These are not times either.
model-arm64:
	cd bench && go run ./arm64 -model

# Writes the last run into the docs.
bench-report:
	cd bench && go run ./report -docs ../docs <../build/bench.txt

bench-parts:
	cd bench && go test -p 1 -run '^$$' -bench . -timeout 2h ./...
