#!/usr/bin/env bash
# Holds `tracerq now` to PSS, fincore and ss, beside Debian's Redis, PostgreSQL and nginx. It needs root.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ${1:-} != inside ]]; then
  tools/install-packages.sh build test servers
  bazel build //daemon:tracerd //analysis:tracerq
  # The servers have a network of their own, and end with this script.
  exec timeout 300 unshare --net --pid --fork --kill-child --mount-proc "$PWD/test/servers_test.sh" inside
fi

postgres_programs=(/usr/lib/postgresql/*/bin)
PATH=$PWD/bazel-bin/daemon:$PWD/bazel-bin/analysis:${postgres_programs[-1]}:$PATH:/usr/sbin
work=$(mktemp -d /var/tmp/tracerd-servers.XXXXXX)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
cd "$work"
ip link set lo up

start_redis() {
  redis-server --save '' --enable-debug-command local >redis.log &
  until redis-cli ping >/dev/null 2>&1; do sleep 0.1; done
  redis-cli debug populate 280000 key 1000 >/dev/null
}

start_postgres() {
  local as_postgres=(setpriv --reuid postgres --regid postgres --clear-groups)
  install -d -o postgres database
  "${as_postgres[@]}" initdb --no-sync --auth trust database >postgres.log
  "${as_postgres[@]}" pg_ctl -D database -o '-c shared_buffers=256MB -k ""' -l database/log -w start >/dev/null
  export PGHOST=127.0.0.1 PGUSER=postgres
  pgbench -q -i -s 20 2>>postgres.log
  "${as_postgres[@]}" pg_ctl -D database -l database/log -w restart >/dev/null
  psql -qc 'create extension pg_prewarm'
  # PSS has only the shared pages that a living process has touched.
  for _ in {1..10}; do
    psql -c "select pg_prewarm('pgbench_accounts')" -c 'select sum(abalance) from pgbench_accounts' \
      -c 'select pg_sleep(300)' >/dev/null 2>&1 &
  done
}

# Its clients ask for a large file, and never read it.
start_nginx() {
  head -c 200M /dev/urandom >video
  cat >nginx.conf <<END
pid $work/nginx.pid;
error_log $work/nginx.log;
events {}
http { access_log off; server { listen 127.0.0.1:8080 sndbuf=2m; root $work; } }
END
  nginx -c "$work/nginx.conf"
  for _ in {1..100}; do
    (exec 3<>/dev/tcp/127.0.0.1/8080 && printf 'GET /video HTTP/1.0\r\n\r\n' >&3 && exec sleep 300) &
  done
}

# Usage: pss_of PROGRAM
pss_of() {
  local pid
  for pid in $(pidof "$1"); do cat "/proc/$pid/smaps_rollup"; done |
    awk '/^Pss_(Anon|Shmem):/ { size += $2 } END { printf "%.0f", size * 1024 }'
}

queues_of_nginx() {
  ss -tmHO state established 'sport = :8080' | grep -o '[(,][rw][0-9][0-9]*' | tr -d '(,rw' |
    awk '{ size += $1 } END { printf "%.0f", size }'
}

failures=0
# Usage: compare WHAT BYTES SQL
compare() {
  local found
  found=$(tracerq query --format csv now.pftrace "$3" | tail -n 1 | tr -d '\r')
  awk -v what="$1" -v wanted="$2" -v found="$found" 'BEGIN {
    printf "%s: %.1f MiB, against %.1f\n", what, found / 2^20, wanted / 2^20
    exit !(wanted > 2^24 && found > 0.95 * wanted && found < 1.05 * wanted) }' || failures=$((failures + 1))
}

start_redis
start_postgres
start_nginx
sleep 15
sync video
cat video >/dev/null
tracerd memory --once -o now.pftrace
parts="select sum(part.size) from holder_part part join memory_holder holder using (rank) where"
compare "Redis and its PSS" "$(pss_of redis-server)" "$parts holder.name glob 'redis*'"
compare "PostgreSQL and its PSS" "$(pss_of postgres)" "$parts holder.name glob 'postgres*' and part.category in ('anon', 'shmem')"
compare "nginx's queues and ss" "$(queues_of_nginx)" "$parts holder.name glob 'nginx*' and part.category = 'sockets'"
compare "nginx's file and fincore" "$(fincore --bytes --noheadings --output RES video)" \
  "select sum(size) from memory_owner where ts = trace_end() and name = '$work/video'"
tracerq now now.pftrace
exit $((failures != 0))
