#!/usr/bin/env bash
# Runs the arm64 tracerq under QEMU in an otherwise empty root, where it must say what the x86-64
# one says. The guests cover the arm64 tracerd.
set -euo pipefail
# shellcheck source=test/packages/helpers.sh
. "$(dirname "$0")/helpers.sh"

mkdir -p root/tmp
cp "$PROJECT/out/arm64/tracerq" "$(command -v qemu-aarch64-static)" root
cp -r "$PROJECT"/test/data/{writeback-kill.pftrace,kernel-text.txt,history-1} root/tmp
cp "$PROJECT/test/releases/0.2.0/guest.pftrace" root/tmp
cd root
for compressor in bzip2 gzip lz4 xz zstd; do $compressor -c <tmp/kernel-text.txt >tmp/text.$compressor; done

agree() {
  "$PROJECT/out/x86_64/tracerq" "$@" >../expected
  chroot . /qemu-aarch64-static /tracerq "$@" >../actual
  [[ -s ../expected ]]
  diff ../expected ../actual
}
export TZ=UTC0 LC_ALL=C
for trace in tmp/*.pftrace; do
  agree text "$trace"
  agree report --all "$trace"
  agree query "$trace" 'select * from process_memory order by upid'
done
for packed in tmp/text.*; do agree text "$packed"; done
agree report --all tmp/history-1
