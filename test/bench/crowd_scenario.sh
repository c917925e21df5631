# shellcheck shell=dash
# Measures `tracerd memory` on a crowded machine, and then on one that is ten times as crowded. It runs
# in a guest, or on a host without the cgroups: see crowd.sh. It writes `figures`.

SECONDS_MEASURED=60

# The CPU time of a process's threads, in nanoseconds.
cpu_time_of() { cat /proc/"$1"/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f", sum }'; }
now_ms() { awk '{ printf "%.0f", $1 * 1000 }' /proc/uptime; }
await() { until "$@"; do sleep 0.1; done; }

# Adds 2,000 processes in 500 cgroups, and 100,000 files on tmpfs.
add_crowd() {
  mkdir "/dev/shm/crowd$1"
  (cd "/dev/shm/crowd$1" && exec hog count-of-files 100000) &
  await test -e "/dev/shm/crowd$1/taken"
  kill $!
  hog count-of-processes 2000 &
  local parent=$! count=0 child
  parents="$parents $parent"
  await test -e taken
  rm taken
  [ -n "${CGROUPS:-}" ] || return 0
  # shellcheck disable=SC2013
  for child in $(cat /proc/$parent/task/$parent/children); do
    [ $((count % 4)) != 0 ] || mkdir "$CGROUPS/crowd$1-$((count / 4))"
    echo "$child" >"$CGROUPS/crowd$1-$((count / 4))/cgroup.procs"
    count=$((count + 1))
  done
}

measure() {
  local launched recorder probes start_ms before after
  launched=$(now_ms)
  tracerd memory -o "$1.pftrace" 2>"$1.txt" &
  recorder=$!
  await grep -qs 'tracerd: recording' "$1.txt"
  start_ms=$(($(now_ms) - launched))
  read -r probes _ </proc/$recorder/task/$recorder/children || true
  # The first poll of every process follows the start.
  sleep 15
  before=$(($(cpu_time_of $recorder) + $(cpu_time_of "$probes")))
  sleep $SECONDS_MEASURED
  after=$(($(cpu_time_of $recorder) + $(cpu_time_of "$probes")))
  kill $recorder
  wait $recorder
  echo "$1 $start_ms $((before / 1000000)) $(((after - before) / SECONDS_MEASURED / 1000))" >>figures
}

set +x
parents=
measure 0
add_crowd 1
measure 1
for crowd in 2 3 4 5 6 7 8 9 10; do add_crowd $crowd; done
measure 10
# shellcheck disable=SC2086
kill $parents
