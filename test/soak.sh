#!/usr/bin/env bash
# Watches the service's memory and descriptors through many recordings, then through rotation under
# load, then while processes come and go, and fails if either grows. It needs root.
# Usage: test/soak.sh [CYCLES [MINUTES_OF_LOAD [MINUTES_OF_CHURN]]]
# SOAK_FLAGS, such as --stacks, are added to the last recording.
set -euo pipefail
cd "$(dirname "$0")/.."
cycles=${1:-1000} minutes=${2:-10} churn_minutes=${3:-60}

if [[ ${4:-} != inside ]]; then
  bazel build //daemon:tracerd //test:workload
  exec unshare --mount test/soak.sh "$cycles" "$minutes" "$churn_minutes" inside
fi
[[ -e /sys/kernel/tracing/events ]] || mount -t tracefs none /sys/kernel/tracing
work=$(mktemp -d)
cp bazel-bin/daemon/tracerd bazel-bin/test/workload config/mem.pbtxt "$work"
# shellcheck source=test/shell_helpers.sh
PROJECT=$PWD . test/shell_helpers.sh
PATH=$work:$PATH
cd "$work"
trap 'jobs -p | xargs -r kill; wait; rm -rf "$work"' EXIT

# Prints anonymous KiB and descriptors, of the service, the probes and any unwinder together.
usage() {
  local probes processes
  probes=$(probes_of "$service")
  mapfile -t processes < <(cat "/proc/$probes"/task/*/children | xargs printf '/proc/%s\n' "$service" "$probes")
  echo "$(awk '/^RssAnon/ { sum += $2 } END { print sum }' "${processes[@]/%//status}")" \
    "$(find "${processes[@]/%//fd}" -mindepth 1 | wc -l)"
}

# Usage: watch_steps NAME COMMAND..., where ten runs of the command are the whole phase.
watch_steps() {
  local step memory descriptors first_memory first_descriptors
  for step in {1..10}; do
    "${@:2}"
    read -r memory descriptors < <(usage)
    echo "$1 $step/10: $memory KiB, $descriptors descriptors"
    ((step > 2)) || first_memory=$memory first_descriptors=$descriptors
  done
  # Rotation holds the next file open for a moment, and the allocator keeps a little.
  if ((memory > first_memory + 512 || descriptors > first_descriptors + 1)); then
    echo "$1: it grew" >&2
    exit 1
  fi
}

start_and_stop() {
  for _ in $(seq $((cycles / 10))); do tracerd -q -c mem.pbtxt -o cycle.pftrace -t 10ms; done
  sleep 0.5
}

load() {
  local end=$((SECONDS + minutes * 6))
  while ((SECONDS < end)); do workload memory 100000 100000 0; done
}

churn() {
  local end=$((SECONDS + churn_minutes * 6))
  while ((SECONDS < end)); do workload hold 2 50; done
}

serve --output-dir .
watch_steps cycles start_and_stop
start rotation -c mem.pbtxt kmem/mm_page_alloc --rotate-size 16mb --keep 3
watch_steps rotation load
stop rotation
tail -n 3 rotation.log
# shellcheck disable=SC2086
start processes -c mem.pbtxt --rotate-time 20s --keep 3 ${SOAK_FLAGS:-}
watch_steps churn churn
stop processes
grep wrote processes.log | tail -n 1
