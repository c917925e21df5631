# shellcheck shell=bash
# Tells what a live test did to tracefs from what other tracers on the machine do meanwhile.
#
# tracerd names its instances and events after its process ID, so those of the test bear the ID of
# one of the test's descendants. A leftover's process has gone, and /proc has forgotten whose child
# it was. So the kernel logs the test's forks, in an instance made for that.

FORK_LOG=$TRACING/instances/live-test-$TEST_PID

watch_tracefs() {
  remove_logs_of_killed_tests
  mkdir "$FORK_LOG"
  echo 1 >"$FORK_LOG/options/event-fork"
  printf '%s\n' "$TEST_PID" >"$FORK_LOG/set_event_pid"
  echo 1 >"$FORK_LOG/events/sched/sched_process_fork/enable"
  top_level_settings >.top-level-before
}

stop_watching_tracefs() { rmdir "$FORK_LOG"; }

remove_logs_of_killed_tests() {
  local log
  for log in "$TRACING"/instances/live-test-*; do
    if [[ -d $log && ! -d /proc/${log##*-} ]]; then rmdir "$log"; fi
  done
}

own_pids() { sed -n 's/.* child_pid=//p' "$FORK_LOG/trace"; }

# Keeps the lines that have a name of one of this test's tracerds: tracerd-PID-N or tracerd_PID_N.
only_own() {
  grep -F -f <(own_pids | sed 's/.*/tracerd-&-\ntracerd_&_/') || true
}

own_instances() { find "$TRACING/instances" -mindepth 1 -maxdepth 1 -printf '%f\n' | only_own; }

# A tracerd that borrows the top level locks its tracing_on.
is_top_level_borrowed_by_another() {
  local file holder
  file=$(printf '%02x:%02x:%d' "$(stat -c %Hd "$TRACING")" "$(stat -c %Ld "$TRACING")" \
    "$(stat -c %i "$TRACING/tracing_on")")
  holder=$(awk -v "file=$file" '$6 == file { print $5 }' /proc/locks)
  [[ -n $holder ]] && ! own_pids | grep -qx "$holder"
}

# Prints nothing while they are another tracerd's.
top_level_settings() {
  local settings
  if is_top_level_borrowed_by_another; then return; fi
  settings=$(cd "$TRACING" && grep -s . tracing_on trace_clock set_event buffer_percent) || true
  if is_top_level_borrowed_by_another; then return; fi
  echo "$settings"
}

# Prints each thing that the test has made or changed, and not undone.
leftovers() {
  own_instances
  if [[ -e $TRACING/dynamic_events ]]; then only_own <"$TRACING/dynamic_events"; fi
  top_level_settings >.top-level-now
  if [[ -s .top-level-before && -s .top-level-now ]]; then
    diff .top-level-before .top-level-now || true
  fi
}

has_no_leftovers() { [[ -z $(leftovers) ]]; }
