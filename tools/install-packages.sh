#!/usr/bin/env bash
# Installs the missing Debian packages for the given purposes of packages.txt.
# Usage: tools/install-packages.sh PURPOSE...
set -euo pipefail

missing=()
while read -r purpose packages; do
  [[ " $* " == *" $purpose "* ]] || continue
  for package in $packages; do
    status=$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null || true)
    [[ $status == installed ]] || missing+=("$package")
  done
done <"$(dirname "$0")/packages.txt"
# Any npm will do, and many have a newer one than Debian's.
[[ " $* " != *" build "* ]] || command -v npm >/dev/null || missing+=(npm)
((${#missing[@]})) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
echo "Installing ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
