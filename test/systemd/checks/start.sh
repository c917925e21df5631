# shellcheck shell=bash
# The unit starts without a complaint, is confined as it says, and stops cleanly.

check() {
  [[ $(</proc/1/comm) == systemd ]]
  systemctl enable --now tracerd
  # No wait: the unit is only started once the socket answers.
  tracerd status
  expect_recording_works

  local pid
  for pid in "$(service_pid)" "$(probes_pid)"; do
    grep -x 'Seccomp:.2' "/proc/$pid/status"
    [[ $(grep CapEff "/proc/$pid/status") != "$(grep CapEff /proc/1/status)" ]]
  done

  expect_no_warning

  systemctl stop tracerd
  [[ $(unit_property Result) == success && ! -e /run/tracerd/control ]]
}
