# shellcheck shell=bash
# Both processes are out of the OOM killer's reach, and their code cannot be paged out.

# Prints the flags of each executable mapping of the program. "lo" is locked.
code_flags() {
  awk '/^[0-9a-f]+-/ { is_code = $2 ~ /x/ && $6 == "/usr/bin/tracerd" }
    is_code && /^VmFlags/' "/proc/$1/smaps"
}

expect_protected() {
  [[ $(<"/proc/$1/oom_score_adj") == -1000 ]]
  code_flags "$1" >flags
  grep -w lo flags
  fails grep -vw lo flags
}

check() {
  systemctl start tracerd
  expect_recording_works
  local probes
  probes=$(probes_pid)
  expect_protected "$(service_pid)"
  expect_protected "$probes"

  # So is the process that replaces the probes.
  kill -KILL "$probes"
  wait_for probes_are_not "$probes"
  expect_recording_works
  expect_protected "$(probes_pid)"
}
