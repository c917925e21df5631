#!/usr/bin/env bash
# Crashes a guest in several ways, with KASLR on, and checks what each next boot recovers.
# The files are left in out/crashes/GUEST/.
# Usage: test/crash/run.sh x86_64-6.12|x86_64-newest
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=test/guest/machine.sh
. test/guest/machine.sh

guest=${1:-}
if [[ $guest != x86_64-6.12 && $guest != x86_64-newest ]]; then
  echo "Usage: $0 x86_64-6.12|x86_64-newest" >&2
  exit 2
fi
choose_guest "$guest"
results=$PWD/out/crashes/$guest

tools/install-packages.sh build test guest
tools/build-static.sh x86_64 //analysis:tracerq //test:workload
unpack_kernel
build_modules

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
install -D -t "$work/root/bin" out/x86_64/{tracerd,tracerq,workload}
install -D -t "$work/root/modules" "$cache/modules-$release"/t_{lmk,ion,fields}.ko
install -t "$work/root" test/guest/helpers.sh test/crash/boots.sh
install test/crash/init.sh "$work/root/init"
pack_initramfs "$work/root" >"$work/initramfs"
truncate -s 128M "$work/archive"
mkfs.ext4 -q -m 0 "$work/disk" 256M >/dev/null

rm -rf "$results"
mkdir -p "$results"
# The first ring is small, so that it soon wraps. The second is the one of Perfetto's manual.
# shellcheck disable=SC2016
rings='memmap=2M$0x20000000 trace_instance=tracerd^traceoff@0x20000000:2M'
# shellcheck disable=SC2016
rings+=' memmap=2M$0x21000000 trace_instance=boot_mapped^traceoff@0x21000000:2M'
GUEST_ARGUMENTS=$rings GUEST_REBOOTS=1 \
  run_guest "$work/initramfs" "$results/console.log" "$work/archive" "$work/disk" ||
  echo "QEMU ended with status $?" >&2
tar -xf "$work/archive" -C "$results" --no-same-owner
if [[ ! -e $results/finished ]]; then
  tail -n 30 "$results/console.log" >&2
  echo "The $guest guest did not reach its last boot: see $results" >&2
  exit 1
fi

bazel build //test/crash:crash_test
TRACERD_GUEST=$results bazel-bin/test/crash/crash_test --gtest_brief=1 "--gtest_output=xml:$results/test.xml"
