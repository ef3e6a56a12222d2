#!/bin/sh
# Makes a local stand-in for the golang image, named $1, from Debian's packages and this machine's Go. It needs root.
set -eu
buildah inspect --type image "$1" >/dev/null 2>&1 && exit

root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
debootstrap --variant=minbase --include=gcc,libc6-dev,make,ca-certificates "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$root"
rm -rf "$root/var/cache/apt"
cp -RL "$(go env GOROOT)" "$root/usr/local/go"
chmod 755 "$root"

container=$(buildah from scratch)
buildah add --quiet "$container" "$root" /
buildah config --env PATH=/usr/local/go/bin:/usr/bin:/bin --env GOPROXY=off --env GOCACHE=/host/build --env GOMODCACHE=/host/modules "$container"
buildah commit --quiet --rm --disable-compression "$container" "$1"
