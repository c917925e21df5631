# shellcheck shell=bash
# With --config in /etc/default/tracerd it records from boot. A shutdown or a stop writes the file.

check() {
  # This config keeps its events in memory until the recording ends.
  config /etc/signals "ftrace_events: 'signal/signal_generate'"
  # The file's own example, which is the flight recorder, and that config.
  sed -i 's|^#\(TRACERD_OPTIONS="--config.*\)"$|\1 --config /etc/signals.pbtxt"|' /etc/default/tracerd
  systemctl enable --now tracerd
  workload signals 3 0
}

after_reboot() {
  systemctl is-active tracerd
  tracerd status | tee recordings
  grep -w oom recordings
  workload signals 5 0
  systemctl stop tracerd
  [[ $(unit_property Result) == success ]]

  cp /var/lib/tracerd/* .
  expect_signals signals.0001.pftrace 3
  expect_signals signals.0002.pftrace 5
  [[ -z $(ls "$TRACING/instances") ]]
}
