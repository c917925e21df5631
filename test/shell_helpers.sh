# shellcheck shell=bash
# What the scripts in ShellTest's tests share.

export PATH=$PROJECT/daemon:$PROJECT/analysis:$PROJECT/test:$PROJECT/test/stacks:$PATH
export TRACING=/sys/kernel/tracing
unset TRACERD_SOCKET
# Exactly the signals of `workload signals`.
# shellcheck disable=SC2034
SIGNALS=(signal/signal_generate --filter 'signal_generate if sig == 10 && comm == "workload"')

# Tries the command until it succeeds, for at most $PATIENCE seconds.
wait_for() {
  local deadline=$((SECONDS + ${PATIENCE:-20}))
  until "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.01
  done
}

# Returns once it records into NAME.pftrace, with its process ID in $NAME.
# Usage: start NAME ARGUMENT...
start() {
  local name=$1
  shift
  # An earlier recording's log would end the wait too soon.
  rm -f "$name.log"
  tracerd -o "$name.pftrace" "$@" 2>"$name.log" &
  printf -v "$name" %d $!
  wait_for grep -qs -e 'tracerd: recording' -e 'tracerd: waiting' "$name.log"
}

stop() {
  kill "${!1}"
  wait "${!1}"
}

# Whether a trace, which may still be growing, has so many rows. Usage: has_rows NAME COUNT FROM_AND_WHERE
has_rows() {
  [[ $(tracerq query --format csv "$1.pftrace" "select count(*) >= $2 from $3" 2>/dev/null) == *$'\n'1* ]]
}
# Those of `workload signals`. Usage: has_signals NAME COUNT
has_signals() { has_rows "$1" "$2" "\"signal/signal_generate\" where sig = 10 and comm = 'workload'"; }

# Later commands go through this service, whose process ID is $service.
serve() {
  export TRACERD_SOCKET=$PWD/socket
  rm -f service.log
  tracerd serve "$@" 2>service.log &
  # shellcheck disable=SC2034
  service=$!
  wait_for grep -qs serving service.log
}

probes_of() { tr -d ' ' <"/proc/$1/task/$1/children"; }

# Its first thread can be a zombie while another still holds its files.
is_gone() { ! grep -qs '^State:.[^Z]' "/proc/$1"/task/*/status; }

# The build's directories may be closed to that user. Usage: as_user UID GID ARGUMENT...
as_user() {
  [[ -e tracerd ]] || cp "$PROJECT/daemon/tracerd" .
  setpriv "--reuid=$1" "--regid=$2" --clear-groups ./tracerd "${@:3}"
}

# Requires one of tracerd's two statuses for failure, so a crash or a mistyped name does not pass.
# Unlike `!`, this stops a script under -e.
fails() {
  local status=0
  "$@" || status=$?
  ((status == 1 || status == 2))
}
