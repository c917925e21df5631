# shellcheck shell=dash
# What the kernel prints with code of its own: probes, synthetic events, trace_printk and stacks.
# It saves the kernel's text for some records, and our trace of the same.

insmod /modules/t_printk.ko
define() { echo "$*" >>"$TRACING"/dynamic_events; }
offers() { grep -q "$1" "$TRACING"/README; }

# shellcheck disable=SC2016 # The kernel reads these dollars.
{
  first='$arg1' second='$arg2' result='$retval' name='$comm'
  [ "$(uname -m)" != armv7l ] || first=%r0 second=%r1
  arguments="small=+0($first):s8 byte=+0($first):u8 hex=+2($first):x16 bits=+1($first):b4@4/8
    shorts=+2($first):s16[3] bytes=+0($first):x8[2] wide=+8($first):s64 uwide=+8($first):u64
    text=+16($first):string strings=+24($first):string[4] bad=@16:string
    function=+0($second):symbol functions=+0($second):symbol[2] who=$name"
  arguments=$(echo "$arguments" | xargs)
  if offers ' char,'; then arguments="$arguments letter=+1($first):char"; fi
  if offers symstr; then arguments="$arguments named=+0($second):symstr"; fi

  define "p:judged/module_entry t_printk_probed $arguments"
  define "r:judged/module_return t_printk_probed result=$result:s32"
  define "p:judged/open do_sys_openat2 path=+0($second):ustring"
  define 'r:judged/opened do_sys_openat2'
  if offers 'f\[:'; then
    define "f:judged/function_entry security_task_kill who=$name"
    define "f:judged/function_exit security_task_kill%return result=$result:x32"
    define 't:judged/tracepoint signal_generate signal=$arg1:s32'
  fi
  if offers 'e\[:'; then
    define 'e:judged/event signal.signal_generate signal=$sig:s32 name=$comm:string'
    define 'e:judged/bare_event signal.signal_deliver'
  fi
  # On 32-bit ARM the program is Thumb code, which uprobes don't take.
  if [ "$(uname -m)" != armv7l ]; then
    offset=$(workload offset)
    define "p:judged/program_entry /bin/workload:$offset who=$name number=\\42:u32"
    define "r:judged/program_return /bin/workload:$offset"
  fi
}
made=
if has_synthetic_events; then
  made='synthetic/made*'
  define 's:made int signal; pid_t target; u64 when; char fixed[16]'
  define 's:made_text char file[]; pid_t pid'
  define 's:made_flags gfp_t flags; unsigned int order'
fi
triggers="signal/signal_generate hist:keys=sig:t=common_timestamp:onmatch(signal.signal_generate).trace(made,sig,pid,\$t,comm)
sched/sched_process_exec hist:keys=common_pid:f=filename:onmatch(sched.sched_process_exec).trace(made_text,\$f,pid)
kmem/mm_page_alloc hist:keys=order:onmatch(kmem.mm_page_alloc).trace(made_flags,order,order)"
if offers common_stacktrace; then
  define 's:made_stack int signal; long[] stack'
  triggers="$triggers
signal/signal_deliver hist:keys=sig:s=common_stacktrace:onmatch(signal.signal_deliver).trace(made_stack,sig,\$s)"
fi
# At the top level, they would pass for another tracer's work.
source=$TRACING/instances/source
mkdir "$source"
set_triggers() {
  has_synthetic_events || return 0
  echo "$triggers" | while read -r event trigger; do
    echo "$1$trigger" >>"$source/events/$event/trigger"
  done
}
set_triggers ''

set -- 'judged/*' ${made:+"$made"} ftrace/bprint ftrace/bputs ftrace/print
tracerd dump ./dump "$@" --text --symbols -- sh -ec '
  echo sh >/sys/module/t_printk/parameters/fire
  cat /proc/version
  workload signals 3 0
  workload offset'
tracerd --tracefs dump -o probes.pftrace "$@"
cp dump/trace probes.txt
set_triggers '!'
rmdir "$source"
echo >"$TRACING"/dynamic_events

# Another tracer's rings, which have what a dump can't ask for.
other=$TRACING/instances/other
mkdir "$other"
echo boot >"$other"/trace_clock
echo t_printk_probed >"$other"/set_ftrace_filter
echo function >"$other"/current_tracer
fire printk function
echo 1 | tee "$other"/options/stacktrace "$other"/options/userstacktrace
echo 'sig == 10' >"$other"/events/signal/signal_generate/filter
echo 1 >"$other"/events/signal/signal_generate/enable
workload signals 1 0
echo marker >"$other"/trace_marker
printf abcdefgh >"$other"/trace_marker_raw
cat "$other"/trace >stacks.txt
echo "data_sources { config { name: 'linux.ftrace' ftrace_config {
  instance_name: 'other' preserve_ftrace_buffer: true
  ftrace_events: ['ftrace/function', 'ftrace/print', 'ftrace/raw_data', 'ftrace/kernel_stack',
    'ftrace/user_stack', 'signal/signal_generate'] } } }" >stacks.pbtxt
tracerd -c stacks.pbtxt -o stacks.pftrace -- true
rmdir "$other"
rmmod t_printk
