#!/bin/sh
# Runs the tests, mostly the short ones, in each other way that the code can be built
# or run, and notes those that this machine cannot do. `make test` calls it.
set -eu

# The packages whose results depend on the kernel, word size or byte order.
kernels="./asm ./internal/core ./internal/core/linear ./static"
engine="./asm ./blocked ./concurrent ./mmap ./scalable ./counting ./static ./rolling ./blocklist ./guava
	./internal/core ./internal/core/linear ./internal/file ./internal/mem
	./internal/kinds/counting ./internal/kinds/static"

run() {
	echo "== $1"
	shift
	# shellcheck disable=SC2086
	env "$@" -short -count=1 -vet=off $packages
}

skip() { echo "$1 needs $2" >>"${BLOOMLINE_SKIP_LOG:-/dev/stderr}"; }

# emulate GOARCH KERNEL EMULATOR [FLAG...]
emulate() {
	arch=$1 kernel=$2
	shift 2
	if [ "$(go env GOOS)" = linux ] && command -v "$1" >/dev/null; then
		run "$*" GOARCH="$arch" BLOOMLINE_EMULATED=1 BLOOMLINE_WANT_KERNEL="$kernel" go test -exec "$*"
	else
		skip "The run under $*" "Linux and qemu-user"
	fi
}

packages=./...
if [ "$(go env CGO_ENABLED)" = 1 ] && command -v "$(go env CC)" >/dev/null; then
	run "race detector" go test -race
else
	skip "The race detector" "a C compiler"
fi

packages=$engine
run "pure Go, files read into memory" BLOOMLINE_WANT_KERNEL=purego go test -tags purego,nommap
if [ "$(go env GOOS)/$(go env GOARCH)" = linux/amd64 ]; then
	run 386 GOARCH=386 go test
else
	skip "The run on 386" "Linux on amd64"
fi
emulate arm64 neon qemu-aarch64
emulate s390x purego qemu-s390x
emulate amd64 purego qemu-x86_64 -cpu Nehalem

# The plain run had this CPU's best kernels. Each lower level follows.
if [ "$(go env GOARCH)" = amd64 ] && grep -qs avx512_bitalg /proc/cpuinfo; then
	run "AVX2 by choice" GODEBUG=cpu.avx512f=off BLOOMLINE_WANT_KERNEL=avx2 go test
fi
packages=$kernels
if [ "$(go env GOARCH)" = amd64 ]; then
	run "no kernels by choice" GODEBUG=cpu.avx2=off BLOOMLINE_WANT_KERNEL=purego go test
fi
# Only a CPU without AVX-512 shows that the AVX2 kernels use none of it.
emulate amd64 avx2 qemu-x86_64 -cpu max,-avx512f
# Only a CPU without LSE runs the other atomic adds.
packages="./asm ./internal/core ./concurrent"
emulate arm64 neon qemu-aarch64 -cpu cortex-a72

# Each release of Go may bring new Unicode tables, which must change no stored key.
if [ -n "${BLOOMLINE_NEWEST_GO:-}" ]; then
	echo "== names and case folding under $BLOOMLINE_NEWEST_GO"
	GOTOOLCHAIN=$BLOOMLINE_NEWEST_GO go test -count=1 -vet=off ./internal/parse/domain
	GOTOOLCHAIN=$BLOOMLINE_NEWEST_GO go test -count=1 -vet=off -short -run 'Name|Fold|Golden' \
		./internal/core ./blocked ./blocklist ./internal/cli/logscan
else
	skip "The run under the newest Go" "its name in BLOOMLINE_NEWEST_GO, such as go1.27.3"
fi

PATH=$PATH:/usr/lib/wine # where Debian keeps wine64
if [ "$(go env GOARCH)" = amd64 ] && command -v wine64 >/dev/null && command -v x86_64-w64-mingw32-ld >/dev/null; then
	echo "== files and the command on Windows, under wine"
	sh scripts/test-wine.sh ./internal/file/... ./mmap ./internal/cli ./internal/cli/dedupe ./internal/cli/input
else
	skip "The run under wine" "wine64 and binutils-mingw-w64-x86-64, on amd64"
fi
