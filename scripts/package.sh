#!/bin/sh
# Builds the tarball and the .deb of one architecture. Run it as `make package`.
# Both are archives of what `make install` writes, so there is one list of files.
set -eu
version=$1
arch=$2
umask 022

work=build/package/$arch
rm -rf "$work"
mkdir -p "$work" build/dist

# Without cgo the binary is static, and runs on any distribution.
ldflags="-s -w -X $(go list -m)/internal/cli.packageVersion=$version"
CGO_ENABLED=0 GOOS=linux GOARCH=$arch go build $BUILDFLAGS -ldflags="$ldflags" -o "$work/bloomline" ./cmd/bloomline

# stage FOLDER VARIABLE=VALUE... installs into a folder, without the settings that the outer make was given.
stage() {
	folder=$1
	shift
	env -i PATH="$PATH" make --silent install BINARY="$work/bloomline" DESTDIR="$folder" "$@" >/dev/null
}

# The tarball has one folder, with the bin, lib and share of /usr/local, and etc.
name=bloomline_${version}_linux_$arch
stage "$work/tar" PREFIX=/usr/local
mv "$work/tar/usr/local" "$work/$name"
mv "$work/tar/etc" "$work/$name/"
tar -czf "build/dist/$name.tar.gz" --owner=root:0 --group=root:0 --sort=name -C "$work" "$name"
echo "build/dist/$name.tar.gz"

root=$work/deb
stage "$root" PREFIX=/usr ZSHDIR=/usr/share/zsh/vendor-completions
gzip -9n "$root/usr/share/man/man1/bloomline.1"
kilobytes=$(du -sk "$root" | cut -f1)
checksums=$(cd "$root" && find usr -type f -exec md5sum {} +)

mkdir "$root/DEBIAN"
echo "$checksums" >"$root/DEBIAN/md5sums"
(cd "$root" && find etc -type f | sed 's#^#/#') >"$root/DEBIAN/conffiles"
sed -e "s/@VERSION@/$version/" -e "s/@ARCH@/$arch/" -e "s/@SIZE@/$kilobytes/" \
	packaging/deb/control >"$root/DEBIAN/control"
install -m 755 packaging/deb/postinst packaging/deb/prerm packaging/deb/postrm "$root/DEBIAN/"

deb=build/dist/bloomline_${version}_$arch.deb
dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$deb" >/dev/null
echo "$deb"
