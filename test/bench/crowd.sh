#!/usr/bin/env bash
# What `tracerd memory` costs beside 2,000 processes, 500 cgroups and 100,000 files on tmpfs, and beside
# ten times as many. It needs root. On the host it makes no cgroups.
# Usage: test/bench/crowd.sh host|GUEST
set -euo pipefail
cd "$(dirname "$0")/../.."
project=$PWD

tools/install-packages.sh build
bazel build //daemon:tracerd //analysis:tracerq //test:hog
if [[ ${1:?Usage: $0 host|GUEST} == host ]]; then
  results=$project/out/crowd
  rm -rf "$results"
  mkdir -p "$results"
  # These mounts end with the benchmark.
  (cd "$results" && PATH=$project/bazel-bin/daemon:$project/bazel-bin/test:$PATH unshare --mount sh -ec "
    mount -t tmpfs -o nr_inodes=2m crowd /dev/shm
    mount -t tracefs nodev /sys/kernel/tracing || true
    . '$project/test/bench/crowd_scenario.sh'")
else
  GUEST_MEBIBYTES=10240 GUEST_SECONDS=3000 test/guest/boot.sh "$1" crowd_scenario
  results=$project/out/guests/$1/crowd_scenario
fi

while read -r crowds start_ms first_ms micros_per_second; do
  awk -v used="$micros_per_second" "BEGIN { printf \"$crowds crowds: starts in $start_ms ms, takes \" \\
    \"$first_ms ms of CPU until 15 s later, and then %.2f%% of a core\\n\", used / 1e4 }"
  grep -h 'lost' "$results/$crowds.txt"
  bazel-bin/analysis/tracerq query --format csv "$results/$crowds.pftrace" \
    "select str_value as bound_reached from metadata where name = 'memory_note'"
done <"$results/figures"
