# shellcheck shell=dash
# The machine does nothing until the recorder looks less often, and then a short process comes and goes.

# There are no lulls without BPF.
[ "$(uname -m)" != armv7l ] || exit 0

start memory memory
probes=$(probes_of "$(cat /tmp/memory.pid)")

# A new process would end the lull, so these use only the shell's own commands.
count_wakeups() {
  local key value
  while read -r key value; do
    if [ "$key" = voluntary_ctxt_switches: ]; then wakeups=$value; fi
  done <"/proc/$probes/status"
}
mkfifo /tmp/silence
# Outside a lull it wakes at least four times a second.
is_in_a_lull() {
  count_wakeups
  local earlier="$wakeups"
  # shellcheck disable=SC3045
  read -r -t 1 _ <>/tmp/silence || true
  count_wakeups
  [ $((wakeups - earlier)) -le 1 ]
}
# In a lull it looks at each multiple of 4 s, and must not find the process that way.
has_just_looked() {
  local seconds
  IFS=. read -r seconds _ </proc/uptime
  [ $((seconds % 4)) -lt 2 ]
}
tries=0
until is_in_a_lull && has_just_looked; do [ $((tries += 1)) -lt 60 ]; done

(named brief hold 48 600)
stop memory
