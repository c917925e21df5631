# Prints the text of a trace with the findings that test/data/format-1.pftrace lacks: a leak, a
# spike, a fall in available memory and a fatal signal.

function process(pid, name) {
  printf "packet { timestamp: 0 process_tree { processes { pid: %d cmdline: '%s' } } }\n", pid, name
}

function event(ts, pid, payload) {
  printf "packet { ftrace_events { cpu: 0 event { timestamp: %.0f pid: %d %s } } }\n", ts, pid, payload
}

function anonymous_memory(ts, pid, mebibytes) {
  event(ts, pid, sprintf("rss_stat { member: 1 curr: 1 mm_id: %d size: %.0f }", pid, mebibytes * 2 ^ 20))
}

function available_memory(ts, mebibytes) {
  printf "packet { timestamp: %.0f sys_stats { meminfo { key: MEMINFO_MEM_AVAILABLE value: %d } } }\n",
    ts, mebibytes * 1024
}

BEGIN {
  leaker = 5
  spiker = 6
  victim = 7
  process(leaker, "leaker")
  process(spiker, "spiker")
  process(victim, "victim")

  # A minute, in steps of 0.3 s.
  for (step = 1; step <= 200; ++step) {
    now = step * 3e8
    anonymous_memory(now, leaker, 100 + step)
    anonymous_memory(now, spiker, step >= 90 && step < 100 ? 500 : 50)
    available_memory(now, 1000 - step)
  }

  anonymous_memory(now, victim, 20)
  event(now + 1, leaker, "signal_generate { sig: 9 pid: " victim " code: 0 result: 0 }")
  event(now + 2, victim, "signal_deliver { sig: 9 }")
}
