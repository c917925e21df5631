# shellcheck shell=bash
# One command sets up the history. A service is killed at its limit with nobody watching, and after a
# hard reset the group can read why. The watch follows tracerd, and outlives a machine out of memory.
# The reset loses what the kernel had not written. It does not model a disk that loses its cache.

# Usage: ask SQL
ask() { query "$HISTORY" "$1" | tr -d '\r'; }

# Usage: answers SQL ROWS
answers() { [[ $(ask "$1") == "$2" ]]; }

check() {
  systemctl enable --now tracerd-history
  wait_for_watch
  overfill_service
  date +%s >kill-time
  sleep 12
  watch_output >before-reset.txt
  [[ $(grep -c '^kill: .*uploader.service reached its 64.0 MiB limit.* was /dev/shm/uploads on tmpfs' before-reset.txt) == 1 && $(wc -l <before-reset.txt) == 2 ]]
}

expect_cause_is_named() {
  as member tracerq top --at "$(date -d "@$(($(<kill-time) + 5))" +%FT%T)" | cat >top.txt
  COLUMNS=10000 as member tracerq report --all "$HISTORY" >report.txt
  local text
  for text in top.txt report.txt; do
    grep 'uploader.*killed\|killed.*uploader' $text
    grep /dev/shm/uploads $text
  done
  answers 'select program, cgroup, cause from kill' uploader,/system.slice/uploader.service,cgroup_limit

  COLUMNS=10000 as member tracerq report --all "$(ask "select trace from finding where kind = 'kill'")" >kill-report.txt
  [[ $(<kill-report.txt) != *'ends early'* ]]
  grep /dev/shm/uploads kill-report.txt
}

expect_reset_is_told() {
  grep 'before the watch had been shut down' report.txt
  local last_moment
  last_moment=$(ask "select from_ts from gap where cause = 'reset'")
  (($(<reset-time) - last_moment <= 10 * 10 ** 9))
}

expect_only_group_reads() {
  [[ $(stat -c '%U:%G %a' "$HISTORY") == 'tracerd-history:tracerd 750' ]]
  [[ $(find "$HISTORY" -type f -printf '%m\n' | sort -u) == 640 ]]
  fails as outsider ls "$HISTORY"
  fails as outsider tracerq report "$HISTORY" >outsider.txt
  fails as outsider tracerq top --at '1m ago' >>outsider.txt
  [[ ! -s outsider.txt ]]
}

expect_confined_and_protected() {
  local watch pid
  watch=$(watch_property MainPID)
  for pid in "$watch" $(<"/proc/$watch/task/$watch/children"); do
    grep -x 'CapBnd:.0*' "/proc/$pid/status"
    grep -x 'Seccomp:.2' "/proc/$pid/status"
    [[ $(<"/proc/$pid/oom_score_adj") == -1000 ]]
  done
  grep 'VmLck:.*[1-9]' "/proc/$watch/status"
}

expect_to_outlive_machines_kill() {
  local watch
  watch=$(watch_property MainPID)
  run_until_killed grower workload leak 8192 100 200
  wait_for slowly watch_has_said "^kill: .*workload.* was the victim's own heap"
  answers "select cause from kill where program = 'workload'" machine
  [[ $(watch_property MainPID) == "$watch" ]]
}

# Usage: expect_back_after COMMAND...
expect_back_after() {
  local watch
  watch=$(watch_property MainPID)
  "$@"
  wait_for_watch "$watch"
}

stop_and_start_service() {
  systemctl stop tracerd
  # Longer than the watch's RestartSec, since a stop must last.
  sleep 5
  [[ $(unit_property ActiveState) == inactive && $(watch_property ActiveState) == inactive ]]
  systemctl start tracerd
}

after_reset() {
  wait_for_watch
  expect_cause_is_named
  expect_reset_is_told
  expect_only_group_reads
  expect_confined_and_protected
  expect_to_outlive_machines_kill

  expect_back_after systemctl restart tracerd
  expect_back_after stop_and_start_service
  expect_back_after kill_both

  systemctl stop tracerd-history
  [[ $(watch_property Result) == success ]]
  as member tracerq report "$HISTORY" >last-report.txt
  cp -r "$HISTORY" history
}
