# shellcheck shell=bash
# What the checks share.
#
# A check is a file in checks/ that defines `check`. If it also defines `after_reboot`, the guest
# reboots between the two. With `after_reset` instead, it is reset without a shutdown or a sync, and
# the file reset-time says when, in nanoseconds.
#
# They run as root in a directory of their own, with -e and pipefail, so any command that fails is a
# failed check. At the start the package is installed, and its units are stopped and disabled. The
# user `member` is in the group tracerd, and `outsider` is not.

# For config, record, remember_tracefs and expect_same_tracefs.
# shellcheck source=test/guest/helpers.sh
. /test/guest_helpers.sh
# For wait_for, start, stop, fails, probes_of and SIGNALS. Where both define a name, this one counts.
# shellcheck source=test/shell_helpers.sh
PROJECT=/test . /test/shell_helpers.sh
PATIENCE=60

# Usage: as USER COMMAND...
as() { setpriv "--reuid=$1" "--regid=$1" --init-groups "${@:2}"; }

# Prints the rows, without their heading. Usage: query TRACE SQL
query() { tracerq query --format csv "$1" "$2" | tail -n +2; }

# Usage: expect_rows TRACE SQL ROWS
expect_rows() {
  local rows
  rows=$(query "$1" "$2")
  [[ $rows == "$3" ]]
}

# Usage: expect_signals TRACE COUNT
expect_signals() {
  expect_rows "$1" 'select count(*) from "signal/signal_generate" where sig = 10' "$2"
}

expect_recording_works() {
  as member tracerd -o works.pftrace "${SIGNALS[@]}" -- workload signals 3 0
  expect_signals works.pftrace 3
}

unit_property() { systemctl show --value "--property=$1" tracerd; }

service_pid() { unit_property MainPID; }

probes_pid() { probes_of "$(service_pid)"; }

# They are stopped first, so that neither can see the other die and tidy up.
kill_both() {
  local both=("$(service_pid)" "$(probes_pid)")
  kill -STOP "${both[@]}"
  kill -KILL "${both[@]}"
}

# Usage: service_is_not OLD_PID
service_is_not() { [[ $(unit_property SubState) == running && $(service_pid) != "$1" ]]; }

# Usage: probes_are_not OLD_PID
probes_are_not() {
  local probes
  probes=$(probes_pid)
  [[ $probes =~ ^[0-9]+$ && $probes != "$1" ]]
}

# Prints what the unit's processes have printed since it last started.
service_output() {
  journalctl --sync
  journalctl --output=cat "_SYSTEMD_INVOCATION_ID=$(unit_property InvocationID)"
}

expect_no_warning() {
  [[ $(service_output) == 'tracerd: serving on /run/tracerd/control' ]]
}

HISTORY=/var/lib/tracerd-history

watch_property() { systemctl show --value "--property=$1" tracerd-history; }

# Prints what the watch has printed since it last started.
watch_output() {
  journalctl --output=cat "_SYSTEMD_INVOCATION_ID=$(watch_property InvocationID)"
}

# Usage: watch_has_said PATTERN
watch_has_said() { watch_output | grep -e "$1"; }

# Returns once a watch has written its first moment. Usage: wait_for_watch [OLD_PID]
wait_for_watch() {
  wait_for watch_is_not "${1:-0}"
  wait_for slowly watch_has_said "watching, into $HISTORY"
}

# The ID is read first, so that the state cannot be that of a watch which has ended since.
watch_is_not() {
  local pid
  pid=$(watch_property MainPID)
  [[ $pid != 0 && $pid != "$1" && $(watch_property SubState) == running ]]
}

# For wait_for, which would leave an emulated machine no time for anything else.
slowly() { "$@" || { sleep 1 && false; }; }

# --wait needs D-Bus, which the guest lacks. Usage: run_until_killed UNIT [OPTION...] COMMAND...
run_until_killed() {
  fails systemd-run "--unit=$1" --service-type=oneshot "${@:2}"
  [[ $(systemctl show --value --property=Result "$1") == oom-kill ]]
}

# Runs a service that fills a file in tmpfs, until it is killed at its limit. Its own RSS stays small.
overfill_service() {
  cat >/usr/local/bin/uploader <<'END'
#!/usr/bin/perl
open(my $spool, '>', '/dev/shm/uploads') or die $!;
select(undef, undef, undef, 0.2) while syswrite($spool, 'x' x 2**20);
END
  chmod +x /usr/local/bin/uploader
  run_until_killed uploader --property=MemoryMax=64M /usr/local/bin/uploader
}

tracefs_is_as_before() { expect_same_tracefs >/dev/null; }

tracefs_has_changed() { ! tracefs_is_as_before; }
