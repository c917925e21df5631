# shellcheck shell=bash
# A probes process that hangs is replaced, and the recording goes on.

check() {
  remember_tracefs
  systemctl start tracerd
  start hung "${SIGNALS[@]}"
  local service probes
  service=$(service_pid) probes=$(probes_pid)

  kill -STOP "$probes"
  wait_for probes_are_not "$probes"
  expect_recording_works
  stop hung
  expect_signals hung.pftrace 3
  [[ $(service_pid) == "$service" && ! -e /proc/$probes ]]
  wait_for tracefs_is_as_before
}
