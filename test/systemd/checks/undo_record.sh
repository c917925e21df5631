# shellcheck shell=bash
# A recording changes tracefs's top level and both processes are killed. The restart undoes it.

start_at_top_level() {
  config "$1" "ftrace_events: 'signal/signal_generate' preserve_ftrace_buffer: true"
  start "$1" -c "$1.pbtxt"
  grep signal_generate "$TRACING/set_event"
}

check() {
  remember_tracefs
  systemctl start tracerd
  local service

  start_at_top_level restarted
  service=$(service_pid)
  kill_both
  wait_for service_is_not "$service"
  wait_for tracefs_is_as_before
  expect_no_warning

  # The record also outlives a unit that is stopped before systemd has restarted it.
  start_at_top_level stopped
  kill_both
  systemctl stop tracerd
  systemctl start tracerd
  wait_for tracefs_is_as_before
}
