#!/usr/bin/env bash
# What a history costs. It needs root, and leaves its files in out/history-bench/.
#   host   keeping one on this machine, beside atop
#   guest  the same with 100 cgroups, in a guest whose clock counts instructions
#   week   reading a made week
# Usage: test/bench/history.sh [host|guest|week]...
# PROGRAMS names a directory with the programs to measure, in place of this build's.
# SECONDS_MEASURED is 600 unless it is set.
set -euo pipefail
cd "$(dirname "$0")/../.."
project=$PWD
(($#)) || set -- host guest week

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/bin"
# Copies share no pages with a tracerd that runs already, which would make PSS smaller.
if [[ -n ${PROGRAMS:-} ]]; then
  cp "$PROGRAMS"/* "$work/bin"
else
  tools/install-packages.sh build test bench
  bazel build //daemon:tracerd //analysis:tracerq //test:made_history //test/bench:made_server
  cp bazel-bin/{daemon/tracerd,analysis/tracerq,test/made_history,test/bench/made_server} "$work/bin"
fi
PATH=$work/bin:$PATH

on_host() {
  (cd "$results" && CGROUPS='' SCRIPTS=$project/test/bench unshare --mount sh -ec "
    [ -e /sys/kernel/tracing/events ] || mount -t tracefs nodev /sys/kernel/tracing
    . '$project/test/bench/history_scenario.sh'")
  cat "$results/figures"
}

in_guest() {
  # shellcheck source=test/bench/watched_guest.sh
  . test/bench/watched_guest.sh
  run_in_watched_guest test/bench/history_scenario.sh "$work" "$results" \
    "SECONDS_MEASURED=${SECONDS_MEASURED:-}" atop sqlite3
  cat "$results/history_scenario/figures"
}

# Usage: time_five_runs NAME COMMAND...
time_five_runs() {
  local TIMEFORMAT='%R %U %S'
  for _ in 1 2 3 4 5; do { time "${@:2}" 2>&3 | cat >"$results/$1.txt"; } 3>&2 2>>"$results/$1.times"; done
  sort -n "$results/$1.times" | awk -v name="$1" 'NR == 3 { printf "%s: %.2f s, with %.2f s of CPU\n", name, $1, $2 + $3 }'
}

read_week() {
  made_history "$results/history" 7
  echo "A week takes $(du -m "$results/history/history.db" | cut -f 1) MiB."
  time_five_runs top tracerq top --history "$results/history" --at '3 days ago'
  time_five_runs report tracerq report "$results/history"
}

for part in "$@"; do
  case $part in
    host) measure=on_host ;;
    guest) measure=in_guest ;;
    week) measure=read_week ;;
    *) echo "Usage: $0 [host|guest|week]..." >&2 && exit 2 ;;
  esac
  results=${RESULTS:-$project/out/history-bench}/$part
  rm -rf "$results"
  mkdir -p "$results"
  echo "A history: $part"
  $measure
done
