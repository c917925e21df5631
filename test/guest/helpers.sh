# shellcheck shell=dash
# What the scenarios share. They run with -e, so any command that fails is a failed test.

TRACING=/sys/kernel/tracing

# Debian's 5.10 has neither these nor histogram triggers.
has_synthetic_events() { [ -e $TRACING/synthetic_events ]; }

# Usage: fire MODULE EVENT TEXT NUMBER...
fire() {
  local module=$1
  shift
  echo "$*" >"/sys/module/t_$module/parameters/fire"
}

wait_for() {
  local _
  for _ in $(seq 600); do
    if "$@"; then return; fi
    sleep 0.1
  done
  return 1
}

# Starts tracerd, and returns once it records. Usage: start NAME ARGUMENT...
start() {
  local name=$1
  shift
  tracerd -o "$name.pftrace" "$@" 2>"$name.txt" &
  echo $! >"/tmp/$name.pid"
  wait_for grep -qs 'tracerd: recording' "$name.txt"
}

stop() {
  kill "$(cat "/tmp/$1.pid")"
  wait "$(cat "/tmp/$1.pid")"
}

# Writes NAME.pbtxt, with the given ftrace_config.
config() {
  echo "buffers { size_kb: 8192 }
    data_sources { config { name: 'linux.process_stats' } }
    data_sources { config { name: 'linux.ftrace' ftrace_config { $2 } } }" >"$1.pbtxt"
}

# Usage: record NAME FTRACE_CONFIG COMMAND...
record() {
  local name=$1
  config "$name" "$2"
  shift 2
  tracerd -c "$name.pbtxt" -o "$name.pftrace" -- "$@"
}

# Runs the workload under another name.
named() {
  ln -sf /bin/workload "/bin/$1"
  exec "$@"
}

# The same for the hog.
hog_named() {
  ln -sf /bin/hog "/bin/$1"
  exec "$@"
}

# Writes NAME.now.pftrace and, by the road without BPF, NAME.flags.pftrace.
take_moment() {
  tracerd memory --once -o "$1.now.pftrace"
  tracerd memory --once --no-bpf -o "$1.flags.pftrace"
}

heap_kb_of() { awk '/RssAnon/ { print $2 }' "/proc/$1/status"; }
# The kernel's count lags a little. Usage: has_taken PID MIB
has_taken() { [ $(($(heap_kb_of "$1") / 1024 + 1)) -ge "$2" ]; }

# A scenario that fills the machine calls this first, and fills only /dev/shm, which init empties.
#
# The kernel panics if it finds nobody to kill, and no estimate of the room holds: at any moment it
# may boost its watermarks and set a pageblock aside, which with 16 KiB pages takes over 100 MiB.
# This process is killed only when no other is left, and gives back more than that.
start_last_victim() {
  (echo -999 >/proc/self/oom_score_adj && named last_victim hold 128 1000000) &
  last_victim=$!
  wait_for has_taken $last_victim 128
}
end_last_victim() { end "$last_victim"; }

if [ -e /memory/tasks ]; then CGROUPS=/memory; else CGROUPS=/sys/fs/cgroup; fi

# Usage: make_cgroup NAME [LIMIT]
make_cgroup() {
  local limit=memory.max
  mkdir "$CGROUPS/$1"
  if [ $CGROUPS = /memory ]; then limit=memory.limit_in_bytes; fi
  if [ $# = 2 ]; then echo "$2" >"$CGROUPS/$1/$limit"; fi
}

# Only in a subshell. Usage: in_cgroup NAME COMMAND...
in_cgroup() {
  echo 0 >"$CGROUPS/$1/cgroup.procs"
  shift
  "$@"
}

# Its first thread can be a zombie while another still holds its files.
is_gone() { ! grep -qs '^State:.[^Z]' "/proc/$1"/task/*/status; }

probes_of() { tr -d ' ' <"/proc/$1/task/$1/children"; }

# Kills a tracerd and its probes process. They are stopped first, so that neither can tidy up.
crash() {
  local probes
  probes=$(probes_of "$1")
  kill -STOP "$1" "$probes"
  kill -KILL "$1" "$probes"
  wait "$1" || true
  wait_for is_gone "$probes"
}

# Ends the processes, whether they live or not.
end() {
  kill "$@" 2>/dev/null || true
  wait "$@" || true
}

tracefs_state() (
  cd $TRACING || exit
  ls instances
  grep . tracing_on current_tracer trace_clock set_event set_event_pid tracing_cpumask \
    buffer_percent kprobe_events synthetic_events set_ftrace_filter set_graph_function \
    max_graph_depth trace_options events/kmem/rss_stat/trigger || true
  # The kernel rounds the size up to whole pages each time that it is set.
  echo $(($(sed 's/.*expanded: \([0-9]*\).*/\1/' buffer_size_kb) / 128))
)

remember_tracefs() { tracefs_state >/tmp/tracefs; }
expect_same_tracefs() { tracefs_state | diff /tmp/tracefs -; }

# The pages that the kernel has moved, as in compaction.
count_moved() { awk '$1 == "pgmigrate_success" { print $2 }' /proc/vmstat; }
