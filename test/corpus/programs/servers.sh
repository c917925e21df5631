#!/usr/bin/env bash
# Runs one of Debian's servers under a load until it is ended. It listens only on a Unix socket.
# Usage: servers.sh LOAD
set -euo pipefail

work=$(mktemp -d /var/tmp/tracerd-corpus.XXXXXX)
trap 'rm -rf "$work"' EXIT
chmod 777 "$work"
cd "$work"

redis() { redis-cli -s socket "$@"; }

start_redis() {
  redis-server --port 0 --unixsocket socket --save '' --enable-debug-command local &
  until redis ping; do sleep 0.1; done
}

start_postgres() {
  local programs=(/usr/lib/postgresql/*/bin) as_postgres=(setpriv --reuid postgres --regid postgres --clear-groups)
  export PGHOST=$work PGUSER=postgres
  "${as_postgres[@]}" "${programs[-1]}/initdb" --no-sync --auth trust database
  "${as_postgres[@]}" "${programs[-1]}/postgres" -D database -h '' -k "$work" &
  until psql -c select; do sleep 0.1; done
}

# It gets long addresses that never repeat. Usage: load_nginx START_OF_PATH HTTP_SETTINGS
load_nginx() {
  head -c 100K /dev/zero >page
  echo "daemon off; pid $work/pid; error_log /dev/null; events { worker_connections 16000; }
    http { access_log off; $2 server { listen unix:$work/socket; root $work; } }" >nginx.conf
  /usr/sbin/nginx -e stderr -c "$work/nginx.conf" &
  until test -S socket; do sleep 0.1; done
  curl --silent --rate 50/s --unix-socket socket "http://localhost/$1$(printf %03000d 0)[1-100000]"
}

case $1 in
  redis-saves)
    start_redis
    redis debug populate 150000 key 1000
    while sleep 5; do
      redis bgsave schedule
      redis eval "for i = 0, 99999 do redis.call('setrange', 'key:' .. i, 0, 'x') end" 0
    done
    ;;
  redis-deletes)
    start_redis
    redis debug populate 150000 key 1000
    for first in {0..8}; do
      sleep 5
      redis eval "for i = $first, 149999, 10 do redis.call('del', 'key:' .. i) end" 0
    done
    ;;
  redis-never-expires)
    start_redis
    while sleep 0.5; do redis debug populate 300 "session-$EPOCHREALTIME" 1000; done
    ;;
  postgres-sorts)
    start_postgres
    while sleep 5; do
      echo "set work_mem = '1GB'; select count(*) from (select md5(n::text) from generate_series(1, 1000000) n order by 1) rows;"
    done | psql
    ;;
  postgres-prepares)
    start_postgres
    for ((number = 0; ; ++number)); do
      echo "prepare query_$number as select * from pg_stats where n_distinct = $number; select pg_sleep(0.2);"
    done | psql
    ;;
  nginx-serves) load_nginx 'page?' '' ;;
  nginx-remembers) load_nginx missing 'open_file_cache max=1000000 inactive=1d; open_file_cache_errors on;' ;;
esac
wait
