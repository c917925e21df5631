# shellcheck shell=dash
# A made server, with the service and `tracerq watch` on it, in the working directory. For the
# benchmark and the soak.

first_child_of() { cat "/proc/$1"/task/*/children | cut -d ' ' -f 1; }

# Usage: await_line PATTERN FILE
await_line() {
  local _
  for _ in $(seq 120); do
    if grep -qs "$1" "$2"; then return; fi
    sleep 1
  done
  cat "$2" >&2
  return 1
}

# Sets $ours to a NAME:PID for each of our processes. Usage: start_watched_server [CGROUP_DIRECTORY]
start_watched_server() {
  local service watch
  started=
  trap end_watched_server EXIT
  trap exit INT TERM HUP
  mkdir programs
  (cd programs && exec made_server ${1:+"$1"}) &
  started=$!
  sleep 5
  export TRACERD_SOCKET="$PWD/socket"
  tracerd serve 2>service.log &
  service=$! started="$! $started"
  await_line serving service.log
  tracerq watch --history history --metrics metrics.prom 2>watch.log &
  watch=$! started="$! $started"
  await_line watching watch.log
  # shellcheck disable=SC2034
  ours="service:$service probes:$(first_child_of $service) client:$(first_child_of $watch) watch:$watch"
}

end_watched_server() {
  local process
  for process in $started; do
    kill "$process" || true
    wait "$process" 2>/dev/null || true
  done
  started=
  rm -rf programs socket
}
