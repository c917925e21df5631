#!/usr/bin/env bash
# Writes the list of what is linked into the static programs, and each one's copyright and licence.
# Usage: tools/package/write-notices.sh ARCHITECTURE DIRECTORY
set -euo pipefail
architecture=$1 directory=$2
external=$(bazel info output_base)/external

# For arm64, Bazel has unpacked most libraries, and the cross compiler has its own libc.
version_of() {
  local stamp
  if [[ $architecture == arm64 ]]; then
    for stamp in "$external"/arm64*/sysroot/".unpacked-$1-"*; do
      [[ ! -e $stamp ]] || { echo "${stamp#*".unpacked-$1-"}" && return; }
    done
    dpkg-query --show -f '${Version}' "$1-arm64-cross" 2>/dev/null && return
  fi
  dpkg-query --show -f '${Version}' "$1"
}

mkdir -p "$directory/common-licenses"
cat >"$directory/README" <<'END'
tracerd and tracerq are linked statically, with code from these packages of Debian 12. Each has its
copyright file here. Where one refers to /usr/share/common-licenses, see common-licenses here.

`apt-get source PACKAGE=VERSION` gets a library's source. To link the programs with a changed
library, install it and run tools/build-static.sh in tracerd's source.

END
while read -r package licence; do
  notice=/usr/share/doc/$package/copyright
  [[ -e $notice ]] || { echo "There is no $notice, which the packages must have: reinstall $package" >&2 && exit 1; }
  install -m 644 "$notice" "$directory/$package"
  version=$(version_of "$package")
  printf '%-19s %-27s %s\n' "$package" "$version" "$licence" >>"$directory/README"
done < <(grep -v '^#' tools/package/libraries.txt)

printf '\nd3 (ISC) and d3_flame_graph (Apache-2.0) are from npm.\n' >>"$directory/README"
for package in d3 d3_flame_graph; do install -m 644 "$external/$package/LICENSE" "$directory/$package"; done
# Other distributions keep these elsewhere, or not at all.
cp -a /usr/share/common-licenses/. "$directory/common-licenses"
