# shellcheck shell=dash
# The fields of FtraceConfig that change the kernel's set-up.

remember_tracefs
signals="ftrace_events: 'signal/signal_generate'"

record symbols "ftrace_events: 'timer/hrtimer_start' symbolize_ksyms: true" sleep 0.1
record syscalls "syscall_events: 'sys_kill'" workload signals 3 0
record kprobes "kprobe_events { probe: 'security_task_kill' type: KPROBE_TYPE_BOTH }" \
  workload signals 3 0
record graph "enable_function_graph: true symbolize_ksyms: true function_graph_max_depth: 2
  function_filters: ['security_task_kill', 'apparmor_task_k*', 'aa_may_signal', 'schedule']
  function_graph_roots: 'security_task_kill'" workload signals 3 0
record print_filter "ftrace_events: 'ftrace/print' print_filter {
  rules { prefix: 'keep' allow: true } rules { prefix: '' allow: false } }" \
  sh -c "for text in keep1 drop keep2; do echo \$text >$TRACING/trace_marker; done"
record cpumask "$signals tracing_cpumask: '2'" \
  sh -c 'taskset 1 workload signals 5 0; taskset 2 workload signals 3 0'
record named "$signals instance_name: 'mine' use_monotonic_raw_clock: true
  tracefs_options { name: 'record-tgid' state: STATE_ENABLED }" sh -ec "
  grep 1 $TRACING/instances/mine/options/record-tgid >option
  grep -o '.mono_raw.' $TRACING/instances/mine/trace_clock >clock
  cut -d' ' -f1 /proc/uptime >uptime
  workload signals 3 0"

config tids "$signals tids_to_trace: $$"
start tids -c tids.pbtxt
workload signals 5 0
trap : USR2
kill -USR2 $$
stop tids
expect_same_tracefs

echo >"$TRACING"/trace
echo before >"$TRACING"/trace_marker
record preserved "ftrace_events: 'ftrace/print' preserve_ftrace_buffer: true" \
  sh -c "echo during >$TRACING/trace_marker"
expect_same_tracefs
