#!/bin/sh
# Builds a release into dist/: static archives, Debian packages and their checksums.
# Needs Go, tar, gzip and shasum. Usage: packaging/build.sh [os/arch ...]
set -eu
cd "$(dirname "$0")/.."
umask 022
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/arm64

nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.2
version=$(go run ./cmd/redstart-cli --version)
version=${version##* }
export MAINTAINER="${MAINTAINER:-Redstart packager <packager@example.invalid>}"
rm -rf dist

# Writes the compressed files that Debian's policy asks for into a directory.
debian_docs() {
	for page in packaging/man/*.1; do
		gzip -9n <"$page" >"$1/${page##*/}.gz"
	done
	printf 'redstart (%s) stable; urgency=medium\n\n  * See %s\n\n -- %s  %s\n' "$version" \
		https://github.com/redstartdb/redstart/blob/main/CHANGELOG.md "$MAINTAINER" \
		"$(LC_ALL=C date -u '+%a, %d %b %Y %T +0000')" | gzip -9n >"$1/changelog.gz"
}

for target; do
	os=${target%/*} arch=${target#*/}
	name=redstart-$version-$os-$arch
	stage=dist/$name
	mkdir -p "$stage"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags='-s -w' -o "$stage/" ./cmd/redstart ./cmd/redstart-cli
	cp LICENSE "$stage/"
	tar -C dist --owner=0 --group=0 -czf "$stage.tar.gz" "$name"
	if [ "$os" = linux ]; then
		debian_docs "$stage"
		STAGE=$stage ARCH=$arch VERSION=$version go run $nfpm package --config packaging/nfpm.yaml --packager deb --target dist/
	fi
	rm -r "$stage"
done

cd dist
shasum -a 256 redstart* >SHA256SUMS
cat SHA256SUMS
