#!/usr/bin/env bash
# Runs one set of the corpus side by side, under config/mem.pbtxt. It needs root.
# Writes DIRECTORY/trace.pftrace, and DIRECTORY/started.txt with "TRUTH NAME PID" for each program.
# Usage: test/corpus/record.sh TRACERD SET SECONDS DIRECTORY
set -euo pipefail
tracerd=$(realpath "$1") set=$2 seconds=$3 directory=$(realpath -m "$4")
corpus=$(realpath "$(dirname "$0")")

rm -rf "$directory/programs"
mkdir -p "$directory"
cp -r "$corpus/programs" "$directory"
cd "$directory/programs"
make -s native

# Each program gets a process group, so that all its children can be ended.
set -m
groups=()
trap 'kill -- "${groups[@]}" 2>/dev/null || true' EXIT

# A mount of our own ends with the recording.
: >../tracerd.txt
unshare --mount sh -c 'mount -t tracefs nodev /sys/kernel/tracing 2>/dev/null; exec "$@"' sh \
  "$tracerd" -c "$corpus/../../config/mem.pbtxt" -t "${seconds}s" -o ../trace.pftrace \
  </dev/null 2>../tracerd.txt &
recorder=$!
groups+=("-$recorder")
until grep -q 'tracerd: recording' ../tracerd.txt; do
  kill -0 $recorder 2>/dev/null || { cat ../tracerd.txt >&2 && exit 1; }
  sleep 0.1
done

while read -r sets truth name command; do
  [[ ,$sets, == *,"$set",* ]] || continue
  bash -c "$command" </dev/null >/dev/null 2>"../$name.txt" &
  groups+=("-$!")
  echo "$truth $name $!"
  disown
done <"$corpus/corpus.txt" >../started.txt
wait $recorder
