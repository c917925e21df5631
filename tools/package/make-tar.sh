#!/usr/bin/env bash
# Packs WORK/root as a tarball with bin/ and share/ in one folder, and prints its path.
# Usage: tools/package/make-tar.sh ARCHITECTURE VERSION WORK
set -euo pipefail
architecture=$1 version=$2 work=$3

name=tracerd-$version-$architecture
package=out/$architecture/$name.tar.gz
mv "$work/root/usr" "$work/$name"
tar -czf "$package" --sort=name --owner=0 --group=0 --numeric-owner -C "$work" "$name"
echo "$package"
