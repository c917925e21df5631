#!/usr/bin/env bash
# What only a guest can show: costs in instructions on each kernel, and with histogram triggers and
# larger ring pages, and how far RSS in steps is off on many CPUs.
# Usage: test/bench/guest.sh [TRACEBOX]
set -euo pipefail
cd "$(dirname "$0")/../.."

files=$(mktemp -d)
trap 'rm -rf "$files"' EXIT
if (($#)); then
  install -D "$1" "$files/bin/tracebox"
  for library in $(ldd "$1" | grep -o '/[^ ]*'); do install -D "$library" "$files/$library"; done
fi

run_scenario() {
  test/guest/boot.sh "$guest" "$1"
  if [[ $(<"out/guests/$guest/$1/status") != 0 ]]; then
    echo "$1 failed: see out/guests/$guest/$1/log" >&2
    exit 1
  fi
}

count_instructions() {
  # Perfetto needs AVX2.
  GUEST_X86_CPU=max GUEST_FILES=$files GUEST_CPUS=1 GUEST_COUNTS_INSTRUCTIONS=1 run_scenario "$1"
  cat "out/guests/$guest"/{finished,"$1"/figures}
}

for guest in x86_64-{5.10,6.1,6.12,newest}; do count_instructions cost_scenario; done
guest=x86_64-6.12
count_instructions event_cost_scenario

GUEST_CPUS=16 run_scenario drift_scenario
bazel build //analysis:tracerq
anon() {
  bazel-bin/analysis/tracerq query --format csv "out/guests/$guest/drift_scenario/$1.pftrace" "
    select ts, '$1', cast(value as int) from counter join process_counter_track t on t.id = track_id
      join process using (upid)
    where program = 'billing' and t.name = 'mem.rss.anon' and ts < coalesce(end_ts, trace_end())" | tail -n +2
}
sort -n <(anon exact) <(anon steps) | awk -F , '
  { size[$2] = $3; if ($3 > peak[$2]) peak[$2] = $3 }
  $2 == "exact" && size["exact"] - size["steps"] > most { most = size["exact"] - size["steps"] }
  END { printf "On 16 CPUs, RSS in steps was at most %d KiB behind, and its peak %d KiB.\n",
          most / 1024, (peak["exact"] - peak["steps"]) / 1024 }'
