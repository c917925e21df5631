# shellcheck shell=bash
# What needs a privilege works with the unit's few: symbols, kprobes, priority, DMA-BUFs' holders, BPF and stacks.

check_symbols() {
  record symbols "ftrace_events: 'timer/hrtimer_start' symbolize_ksyms: true" sleep 0.1
  expect_rows symbols.pftrace \
    "select count(*) > 0 from \"timer/hrtimer_start\" where function = 'hrtimer_wakeup'" 1
}

check_kprobes() {
  record kprobes "kprobe_events { probe: 'security_task_kill' type: KPROBE_TYPE_BOTH }" \
    workload signals 3 0
  expect_rows kprobes.pftrace "select s.name, count(*) from slice s
    join thread_track t on t.id = track_id join thread using (utid)
    where thread.name = 'workload' and dur > 0" security_task_kill,3
}

check_priority() {
  start priority "${SIGNALS[@]}"
  # Field 19 is the nice value.
  awk '$19 < 0' "/proc/$(probes_pid)/task"/*/stat | grep .
  stop priority
}

# The holder is another user's process, whose descriptors are closed to a root without capabilities.
check_buffer_holders() {
  setpriv --reuid=outsider workload hold-buffers &
  local holder=$!
  wait_for test -e holder.socket
  start buffers -c /usr/share/tracerd/mem.pbtxt
  workload allocate-buffers 3 2
  stop buffers
  kill $holder
  expect_rows buffers.pftrace "select count(distinct dmabuf_id) from dmabuf_holder
    join process using (upid) where pid = $holder" 2
}

check_bpf() {
  start bpf memory
  stop bpf
  grep 'RSS is recorded in steps .* with BPF' bpf.log
  grep 'pages are sampled with BPF' bpf.log
}

check_stacks() {
  # Debian's default keeps perf events from the unit, and not from root.
  echo 3 >/proc/sys/kernel/perf_event_paranoid
  tracerd -o alone.pftrace --stack-on 'signal_generate if sig == 10' -- workload signals 1 0
  expect_rows alone.pftrace 'select count(*) from perf_sample' 1

  echo 2 >/proc/sys/kernel/perf_event_paranoid
  start stacks --socket /run/tracerd/control memory --stacks --kernel-heap --stack-on 'signal_generate if sig == 10'
  setpriv --reuid=outsider workload signals 1 0
  stop stacks
  expect_rows stacks.pftrace "select count(*) from perf_sample where stack_str(callsite_id) glob '*;kill;*send_signal*'" 1
  expect_rows stacks.pftrace "select count(*) from metadata where name = 'memory_note' and str_value like '%recorded%'" 0
}

check() {
  systemctl start tracerd
  check_symbols
  check_kprobes
  check_priority
  check_buffer_holders
  check_bpf
  check_stacks
}
