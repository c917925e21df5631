# shellcheck shell=dash
# What each boot does. It first looks at what the one before has left.

RING=$TRACING/instances/tracerd
HISTORY=/var/lib/history

# Usage: persist ARGUMENT...
persist() {
  tracerd --persistent "$@" 2>"persist.$(cat boots).txt" &
  recorder=$!
  wait_for grep -qs 'tracerd: recording' "persist.$(cat boots).txt"
}

recover() { tracerd recover -o "$1.pftrace" 2>"$1.txt"; }
refuse_to_recover() { if recover "$1"; then return 1; fi; }

serve() {
  tracerd serve --output-dir . --persistent 2>"service.$(cat boots).txt" &
  service=$!
  wait_for grep -qs serving "service.$(cat boots).txt"
}

watch_briefly() {
  local watch
  tracerq watch --history $HISTORY 2>"$1.txt" &
  watch=$!
  wait_for grep -qs watching "$1.txt"
  end $watch
}

sysrq() {
  sync
  echo "$1" >/proc/sysrq-trigger
  sleep 600
}

# Loads a module, and returns when its symbols are on the disk.
load() {
  insmod "/modules/t_$1.ko"
  wait_for grep -qs "\[t_$1\]" /var/lib/tracerd/.rings/tracerd/armed/kallsyms
  sleep 1
}

has_wrapped() { grep -qs '^overrun: [1-9]' "$RING/per_cpu/cpu0/stats"; }

# A ring that has wrapped, and a panic by sysrq.
boot_1() {
  refuse_to_recover nothing_yet
  # It is older than the recording, and its name must outlast the wrap.
  (named old_resident hold 64 1000000) &
  wait_for has_taken $! 64
  persist sched/sched_switch ftrace/print kmem/kmalloc --filter 'kmalloc if bytes_req == 1234'
  if tracerd --persistent 2>second_recording.txt; then return 1; fi
  load lmk

  echo 1 >"$TRACING"/instances/boot_mapped/events/sched/sched_process_exec/enable
  echo 1 >"$TRACING"/instances/boot_mapped/tracing_on
  taskset -p 1 $$
  set +x
  local count=0 wraps=0 filler
  filler=$(printf '%0900d' 0)
  while [ $wraps -lt 12 ]; do
    for _ in $(seq 100); do echo "count $((count += 1)) $filler" >"$RING"/trace_marker; done
    (named brief_job hold 1 20)
    if has_wrapped; then wraps=$((wraps + 1)); fi
  done
  set -x
  fire lmk kmalloc - 1234
  date +%s >crashed_at
  echo $((count + 1)) >last_count
  sync
  echo "count $((count + 1))" >"$RING"/trace_marker
  echo c >/proc/sysrq-trigger
}

# A full disk loses nothing. Then the service, and a panic for lack of memory.
boot_2() {
  dd if=/dev/zero of=/var/lib/room_for_logs bs=1K count=512
  dd if=/dev/zero of=/var/lib/filler bs=1M 2>/dev/null || rm /var/lib/room_for_logs
  sync
  refuse_to_recover full_disk
  if tracerd --persistent 2>full_disk_recording.txt; then return 1; fi
  rm /var/lib/filler
  sync
  recover sysrq

  echo 'buffers { size_kb: 65536 fill_policy: DISCARD } duration_ms: 5000
    data_sources { config { name: "linux.frozen_ftrace" frozen_ftrace_config { instance_name: "boot_mapped" } } }' |
    tracerd -c - -o frozen.pftrace 2>frozen.txt

  serve
  wait_for grep -qs 'wrote.*crash.0001' service.2.txt
  recover sysrq_again
  watch_briefly watch.2
  echo 1 >/proc/sys/vm/panic_on_oom
  echo 1 >/proc/sys/vm/overcommit_memory
  sync
  (named glutton hold 2000 1000000)
}

# An oops in a module that has taken another's place.
boot_3() {
  serve
  wait_for grep -qs 'wrote.*crash.0002' service.3.txt
  watch_briefly watch.3
  watch_briefly watch.3.again
  tracerq query $HISTORY "select headline from finding where kind = 'crash' order by ts" --format csv >incidents.csv
  tracerq report $HISTORY --format json >history.json
  end $service

  persist kmem/kmalloc --filter 'kmalloc if bytes_req == 1234 || bytes_req == 4321'
  load ion
  fire ion kmalloc - 4321
  rmmod t_ion
  load fields
  fire fields kmalloc - 1234
  echo 1 >/proc/sys/kernel/panic_on_oops
  sync
  fire fields oops - 8
}

boot_4() {
  recover oops
  persist
  sysrq b
}

# The recorder is killed, and the kernel's own last words tell of the reboot.
boot_5() {
  recover reset
  persist
  crash $recorder
  sync
  reboot -f
}

# A recording that another tracerd has cleared away did not end in a crash.
boot_6() {
  serve
  recover reboot
  crash $service
  tracerd clean
  sysrq c
}

boot_7() {
  recover cleaned
  serve
  end $service
  sync
  reboot -f
}

boot_8() {
  recover stopped
  if tracerd recover --if-crashed -o none.pftrace; then return 1; fi
  serve
  end $service
  ls /var/lib/tracerd/.rings/tracerd >rings
  tar -cf rescued.tar -C /var/lib/tracerd/.rings/tracerd .
}
