#!/usr/bin/env bash
# Builds the static programs, packs them into out/ARCHITECTURE/, and prints each package's path.
# Without a KIND, it makes all four. It needs neither root nor a container engine.
# Usage: tools/build-packages.sh x86_64|arm64 [tar|deb|rpm|image]...
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

usage() { echo "Usage: $0 x86_64|arm64 [tar|deb|rpm|image]..." >&2 && exit 2; }
architecture=${1:-}
[[ $architecture == @(x86_64|arm64) ]] || usage
kinds=("${@:2}")
((${#kinds[@]})) || kinds=(tar deb rpm image)
for kind in "${kinds[@]}"; do [[ $kind == @(tar|deb|rpm|image) ]] || usage; done

tools/install-packages.sh "${kinds[@]}"
# The manual pages come from the programs' --help, so this machine needs a pair that it can run.
native=$(uname -m | sed s/aarch64/arm64/)
[[ $native == "$architecture" ]] || tools/build-static.sh "$native"
tools/build-static.sh "$architecture"
version=$("out/$native/tracerd" --version)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tools/package/stage.sh "$architecture" "out/$native" "$work/staged"
for kind in "${kinds[@]}"; do
  # Each may change its copy of the root, and the directory that holds it.
  mkdir -p "$work/$kind"
  cp -aT "$work/staged" "$work/$kind/root"
  "tools/package/make-$kind.sh" "$architecture" "${version#* }" "$work/$kind"
done
