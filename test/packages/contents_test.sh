#!/usr/bin/env bash
# Unpacks an architecture's four packages, each with its own kind of tool, and checks what they hold.
# Usage: test/packages/contents_test.sh x86_64|arm64
set -euo pipefail
# shellcheck source=test/packages/helpers.sh
. "$(dirname "$0")/helpers.sh"
architecture=$1 out=$PROJECT/out/$1
debian_architecture=${architecture/x86_64/amd64} rpm_architecture=${architecture/arm64/aarch64}

mkdir -p tar/usr rpm
tar -xf "$out/tracerd-$VERSION-$architecture.tar.gz" -C tar/usr --strip-components 1

package=$out/tracerd_${VERSION}_$debian_architecture.deb
[[ $(dpkg-deb --field "$package" Architecture) == "$debian_architecture" ]]
dpkg-deb --extract "$package" deb

package=$out/tracerd-$VERSION-1.$rpm_architecture.rpm
[[ $(rpm --dbpath "$PWD/database" --query --queryformat '%{ARCH}' --package "$package") == "$rpm_architecture" ]]
rpm2archive - <"$package" | tar -xz -C rpm

for format in oci-archive docker-archive; do
  skopeo inspect --config "$format:$out/tracerd-image.tar:localhost/tracerd:latest" |
    jq -e --arg wanted "$debian_architecture" \
      '.architecture == $wanted and .config.Entrypoint == ["/usr/bin/tracerq"]' >/dev/null
done
mkdir layout
tar -xf "$out/tracerd-image.tar" -C layout
umoci raw unpack --image layout:localhost/tracerd:latest image

notices=usr/share/doc/tracerd/third-party
for root in tar deb rpm image; do
  for program in tracerd tracerq; do
    cmp "$out/$program" $root/usr/bin/$program
    [[ -x $root/usr/bin/$program && -s $root/usr/share/man/man1/$program.1.gz ]]
  done
  cmp "$PROJECT/config/mem.pbtxt" $root/usr/share/tracerd/mem.pbtxt
  cmp "$PROJECT/docs/installing.md" $root/usr/share/doc/tracerd/docs/installing.md
  grep -q 'GNU LESSER' $root/$notices/common-licenses/LGPL-2.1
done

# Each library that the linker was given has its notice, and a version.
libraries=$(sed -nE 's/^-l:lib(.*)\.a$/\1/p; s/^-l//p' "$PROJECT"/out/bazel-bin/{daemon/tracerd,analysis/tracerq}-2.params | sort -u)
[[ $libraries == *sqlite3* ]]
for library in $libraries; do
  package=$(dpkg-query --search "$(realpath -s "$(g++ "-print-file-name=lib$library.a")")" | cut -d : -f 1)
  [[ -s deb/$notices/$package ]] || { echo "tools/package/libraries.txt lacks $package" >&2 && false; }
  grep -q "^$package  *[0-9]" deb/$notices/README
done

if [[ $architecture == x86_64 ]]; then
  record_and_report image
  [[ $(TZ=Asia/Tokyo chroot image /usr/bin/tracerq top </dev/null) == *JST* ]]
fi
