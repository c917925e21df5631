#!/usr/bin/env bash
# Boots one of Debian's kernels under QEMU with tracerd in its initramfs, runs scenarios and brings
# their files back to out/guests/GUEST/SCENARIO/.
# Usage: test/guest/boot.sh GUEST [SCENARIO...]
# GUEST_FILES names a directory of more files for its root, and GUEST_RESULTS another place for the results.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=test/guest/machine.sh
. test/guest/machine.sh

guest=${1:-}
if ! choose_guest "$guest"; then
  echo "Usage: $0 x86_64-5.10|x86_64-6.1|x86_64-6.12|x86_64-newest|arm64-6.12|arm-6.1 [SCENARIO...]" >&2
  exit 2
fi
shift
architecture=${guest%%-*}
results=${GUEST_RESULTS:-$PWD/out/guests/$guest}

tools/install-packages.sh guest
[[ $architecture == x86_64 ]] || tools/install-packages.sh cross
tools/build-static.sh "$architecture" //test:workload //test:hog //test/guest:stalled

unpack_kernel
tools/debian-unpack.sh "$debian" "$cache" bash-static >/dev/null
build_modules

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/root/{bin,modules,config}
cp "out/$architecture"/{tracerd,workload,hog,stalled} "$work/root/bin"
# Not with Bazel, whose static programs are stripped.
for program in billing brittle; do
  "$compiler" -std=c++20 -O2 -g -fomit-frame-pointer -static -o "$work/root/bin/$program" "test/stacks/$program.cc"
done
[[ -z ${GUEST_FILES:-} ]] || cp -r "$GUEST_FILES/." "$work/root"
cp config/*.pbtxt "$work/root/config"
cp "$cache/modules-$release"/*.ko "$work/root/modules"
cp -r test/guest/{android,scenarios,helpers.sh} test/bench/*_scenario.sh "$work/root"
cp tools/adb-record.sh "$work/root/android"
cp "$cache/bin/bash-static" "$work/root/android/bin/bash"
[[ -z ${GUEST_IS_QUICK:-} ]] || rm "$work"/root/scenarios/{owners,census,containers,android_user*,stalls}.sh
install test/guest/init.sh "$work/root/init"
echo "$@" >"$work/root/wanted"
mkfs.ext4 -q "$work/root/ext4.img" 4M >/dev/null
pack_initramfs "$work/root" >"$work/initramfs"
truncate -s 512M "$work/disk"

rm -rf "$results"
mkdir -p "$results"
# A guest that hangs is told of below, like one that panics.
run_guest "$work/initramfs" "$results/console.log" "$work/disk" || echo "QEMU ended with status $?" >&2
tar -xf "$work/disk" -C "$results" --no-same-owner
if [[ ! -e $results/finished ]]; then
  tail -n 30 "$results/console.log" >&2
  stage=$(tr -d '\r' <"$results/console.log" | awk '
    BEGIN { stage = "before its first scenario" }
    /^starting / { stage = "in the scenario " $2 }
    /^scenario / { stage = "after the scenario " substr($2, 1, length($2) - 1) }
    END { print stage }')
  echo "The $guest guest died or hung $stage: see $results/console.log" >&2
  exit 1
fi
grep -a '^scenario' "$results/console.log" >&2
