#!/usr/bin/env bash
# Watches the service's memory and descriptors through many recordings, then through rotation under
# load, and fails if either grows. It needs root.
# Usage: test/soak/service.sh [CYCLES [MINUTES_OF_LOAD]]
set -euo pipefail
cd "$(dirname "$0")/../.."
cycles=${1:-1000} minutes=${2:-10}

if [[ ${3:-} != inside ]]; then
  bazel build //daemon:tracerd //test:workload
  exec unshare --mount test/soak/service.sh "$cycles" "$minutes" inside
fi
[[ -e /sys/kernel/tracing/events ]] || mount -t tracefs none /sys/kernel/tracing
work=$(mktemp -d)
cp bazel-bin/daemon/tracerd bazel-bin/test/workload config/mem.pbtxt "$work"
# shellcheck source=test/shell_helpers.sh
PROJECT=$PWD . test/shell_helpers.sh
# shellcheck source=test/soak/growth.sh
. test/soak/growth.sh
PATH=$work:$PATH
cd "$work"
trap 'jobs -p | xargs -r kill; wait; rm -rf "$work"' EXIT

start_and_stop() {
  for _ in $(seq $((cycles / 10))); do tracerd -q -c mem.pbtxt -o cycle.pftrace -t 10ms; done
  sleep 0.5
}

load() {
  local end=$((SECONDS + minutes * 6))
  while ((SECONDS < end)); do workload memory 100000 100000 0; done
}

serve --output-dir .
watch_for_growth "$service" start_and_stop
start rotation -c mem.pbtxt kmem/mm_page_alloc --rotate-size 16mb --keep 3
free_mebibytes() { awk '/^MemFree/ { print int($2 / 1024) }' /proc/meminfo; }
free_before=$(free_mebibytes)
if ! watch_for_growth "$service" load; then
  # A build beside it is enough. churn.sh has that case, in a guest.
  echo "Free memory went from $free_before to $(free_mebibytes) MiB meanwhile. The samples of what" \
    "others take cost about 1 MiB for each GiB, so this needs the machine to itself." >&2
  exit 1
fi
stop rotation
tail -n 3 rotation.log
