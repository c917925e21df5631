#!/usr/bin/env bash
# Holds `tracerq stalls` to what real programs measure of their own waits: each must get its cause,
# and its duration to within a tenth. Idle servers must get no finding. It needs root, and leaves its
# files in out/waits/.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [[ ${1:-} != inside ]]; then
  tools/install-packages.sh build test servers corpus
  bazel build //daemon:tracerd //analysis:tracerq
  # The servers have a network of their own.
  exec timeout 300 unshare --net --mount "$PWD/test/waits/run.sh" inside
fi

[[ -e /sys/kernel/tracing/events ]] || mount -t tracefs none /sys/kernel/tracing
postgres_programs=(/usr/lib/postgresql/*/bin)
PATH=$PWD/bazel-bin/daemon:$PWD/bazel-bin/analysis:${postgres_programs[-1]}:$PATH:/usr/sbin
programs=$PWD/test/waits/programs.py
results=$PWD/out/waits
as_postgres=(setpriv --reuid postgres --regid postgres --clear-groups)
export PGHOST=127.0.0.1 PGUSER=postgres
rm -rf "$results"
mkdir -p "$results"
# Its syncs must reach a disk.
work=$(mktemp -d /var/tmp/tracerd-waits.XXXXXX)
chmod 755 "$work"
cd "$work"
end_servers() {
  "${as_postgres[@]}" pg_ctl -D database -m immediate stop >/dev/null || true
  jobs -pr | xargs -r kill
  wait
  rm -rf "$work"
}
trap end_servers EXIT
ip link set lo up

start_postgres() {
  install -d -o postgres database
  "${as_postgres[@]}" initdb --no-sync --auth trust database >postgres.log
  "${as_postgres[@]}" pg_ctl -D database -o '-c track_wal_io_timing=on -k ""' -l database/log -w start >/dev/null
  pgbench -q -i 2>>postgres.log
  psql -qc checkpoint
}

start_nginx() {
  cat >nginx.conf <<END
daemon off;
pid $work/nginx.pid;
error_log $work/nginx.log;
events {}
http { access_log off; server { listen 127.0.0.1:8080; location / { proxy_pass http://127.0.0.1:8000; } } }
END
  python3 "$programs" upstream 2>upstream.log &
  nginx -c "$work/nginx.conf" &
  until curl --silent --fail http://127.0.0.1:8080/ >/dev/null; do sleep 0.2; done
}

# These print what the program itself has measured, in nanoseconds.
lock_row() {
  local update="update pgbench_branches set bbalance = 1"
  psql -qc begin -c "$update" -c '\! touch locked; sleep 4' -c commit &
  until [[ -e locked ]]; do sleep 0.01; done
  psql -qc '\timing' -c "$update" | awk '/^Time:/ { printf "%.0f\n", $2 * 1e6 }'
  wait $!
}
ask_nginx() {
  for _ in {1..6}; do curl --silent --write-out '%{time_starttransfer}\n' http://127.0.0.1:8080/; done |
    awk '{ total += $1 } END { printf "%.0f\n", total * 1e9 }'
}
run_pgbench() {
  psql -qtc "select pg_stat_reset_shared('wal')" >/dev/null
  pgbench --no-vacuum --client 4 --time 4 >pgbench.log
  sleep 1
  psql -qtAc 'select (wal_sync_time * 1e6)::bigint from pg_stat_wal'
}
export -f lock_row ask_nginx run_pgbench

failures=0
fail() { echo "FAILED: $*" && failures=$((failures + 1)); }

# Usage: record NAME SHELL_COMMAND [STALLS_FLAG...]
record() {
  tracerd -q stalls -o "$results/$1.pftrace" -- bash -c "$2" >"$1.ns"
  tracerq stalls --format json "$results/$1.pftrace" "${@:3}" >"$results/$1.json"
}

# Usage: expect NAME KIND PATTERN [SQL]
# The SQL gives the duration, if that is not the finding's own.
expect() {
  local finding found
  finding=$(jq -c --arg kind "$2" --arg pattern "$3" \
    'first(.findings[] | select(.kind == $kind and (.text | test($pattern))))' "$results/$1.json")
  [[ -n $finding ]] || { fail "$1 has no finding of the kind $2 that matches $3" && return; }
  jq -r .text <<<"$finding"
  found=$(jq .facts.total_dur <<<"$finding")
  [[ -z ${4:-} ]] || found=$(tracerq query --format csv "$results/$1.pftrace" "$4" | tail -n 1 | tr -d '\r')
  awk -v name="$1" -v found="$found" '{
    printf "  %s: %.0f ms, against %.0f\n", name, found / 1e6, $1 / 1e6
    exit !(found > 0.9 * $1 && found < 1.1 * $1) }' "$1.ns" || fail "$1 has another duration"
}

# Waits for a CPU are the rest of the machine's doing.
# Usage: expect_nothing NAME
expect_nothing() {
  local texts
  texts=$(jq -r '.findings[] | select(.kind != "cpu_wait") | .text' "$results/$1.json")
  [[ -z $texts ]] || fail "$1 has findings: $texts"
}

# A writer whose pager was left open, and a standby on its lock file, are stalled only if asked about.
check_parked_programs() {
  local pager holder standby
  # shellcheck disable=SC2216 # It stands for a pager, which does not read either.
  yes | sleep 600 &
  pager=$!
  flock --no-fork standby.lock sleep 600 &
  holder=$!
  while flock --nonblock standby.lock true; do sleep 0.1; done
  flock --no-fork standby.lock true &
  standby=$!
  sleep 1
  record parked 'sleep 1'
  kill $pager $standby $holder
  if jq -r '.findings[].text' "$results/parked.json" | grep -E '^(yes|flock) '; then
    fail "parked programs have findings"
  fi
  tracerq stalls --format json "$results/parked.pftrace" --process yes --process flock |
    jq -e '[.findings[].kind] | contains(["lock", "backpressure"])' >/dev/null ||
    fail "parked programs have no findings with --process"
}

record log_pipe "python3 '$programs' log_pipe"
expect log_pipe backpressure 'room to write to a pipe.*ended by cat .*slept'
record gil "python3 '$programs' gil"
expect gil gil 'more threads'
record rwlock "python3 '$programs' rwlock"
expect rwlock lock 'rwlock.*slept for .*nanosleep'
record long_call "python3 '$programs' long_call"
expect long_call system_call getrandom
record quick_calls "python3 '$programs' quick_calls" --process programs.py
expect_nothing quick_calls
record page_faults "python3 '$programs' page_faults"
expect page_faults page_faults python3
record no_backlog "python3 '$programs' no_backlog" --process programs.py
expect no_backlog mid_request 'requests to .::1.:8001.*ended by sleep'
record pollers "python3 '$programs' pollers" --process programs.py
expect_nothing pollers
check_parked_programs

start_postgres
start_nginx
record idle "psql -qtc 'select 1' -c '\! sleep 12' -c 'select 2'" --process postgres --process nginx
expect_nothing idle
record row_lock lock_row --process postgres
expect row_lock mid_request 'ended by postgres'
record upstream ask_nginx --process nginx
expect upstream reply 'from 127.0.0.1:8000 in 6 turns.*ended by python3 programs.py'
record pgbench run_pgbench --process postgres
expect pgbench sync 'syncing files .pg_wal/' \
  "select sum(dur) from thread_activity where kind = 'sync' and detail glob 'pg_wal/*'"
((failures == 0))
