# shellcheck shell=bash
# After SIGKILL of the probes, of the service or of both, it records again and tracefs is clean.

# A kprobe is outside the recording's instance, so removing the instance is not enough.
start_recording() {
  config "$1" "ftrace_events: 'signal/signal_generate'
    kprobe_events { probe: 'security_task_kill' type: KPROBE_TYPE_BOTH }"
  start "$1" -c "$1.pbtxt"
  tracefs_has_changed
}

expect_restart() {
  wait_for service_is_not "$1"
  wait_for tracefs_is_as_before
  expect_recording_works
  wait_for tracefs_is_as_before
}

check() {
  remember_tracefs
  systemctl start tracerd
  local service probes

  start_recording kill_probes
  service=$(service_pid) probes=$(probes_pid)
  kill -KILL "$probes"
  wait_for probes_are_not "$probes"
  expect_recording_works
  stop kill_probes
  # The first recording went on, and saw the second one's signals.
  expect_signals kill_probes.pftrace 3
  [[ $(service_pid) == "$service" ]]
  wait_for tracefs_is_as_before

  start_recording kill_service
  kill -KILL "$service"
  expect_restart "$service"

  start_recording kill_both
  service=$(service_pid)
  kill_both
  expect_restart "$service"
}
