# shellcheck shell=dash
# A userdebug build: the shell user, and then root with a service that is always on.

# shellcheck source=test/guest/android/device.sh
. /android/device.sh
boot_android userdebug

as_shell tracerd -o shell.pftrace sched/sched_process_exec signal/signal_generate -- \
  workload signals 3 0 2>shell.txt
expect_same_tracefs

tracerd -o symbols.pftrace kmem/kmalloc -- workload hold 1 0 2>symbols.txt
grep -q 2 /proc/sys/kernel/kptr_restrict
as_shell tracerd -o no_symbols.pftrace -t 1ms kmem/kmalloc 2>no_symbols.txt

serve() {
  rm -f service.txt
  tracerd serve --socket /tmp/socket "$@" 2>service.txt &
  service=$!
  wait_for grep -qs serving service.txt
}
has_snapshots() { [ "$(grep -c 'low-memory-kill' service.txt)" = "$1" ]; }

# One kill comes with its marker. During Perfetto's recording, the next has only its signal.
serve -c /config/oom-flight-recorder.pbtxt
start_app com.example.notes 700
lmkd 14 "$app" 4
wait_for has_snapshots 1
perfetto start
start_app com.example.notes:mail 905
lmkd 14 "$app" 4
wait_for has_snapshots 2
# What init does when the property goes to 0.
tracerd stop --all --socket /tmp/socket
crash "$service"
cp service.txt flight_recorder.txt
tracerd clean
perfetto finish
tracerd clean
grep -q 0 "$TRACING"/tracing_on

# What it does for `stop tracerd`.
remember_tracefs
config markers "atrace_categories: 'gfx' atrace_categories: 'sched'"
serve -c markers.pbtxt
[ "$(tags)" = gfx ]
crash "$service"
tracerd clean
[ -z "$(tags)" ]
expect_same_tracefs

# As tracerd.rc has it: in an instance, which Perfetto leaves alone.
instance=$TRACING/instances/tracerd
mkdir "$instance"
echo 0 >"$instance"/tracing_on
echo 1 >"$instance"/buffer_size_kb
mkdir confined
serve -c /config/oom-flight-recorder.pbtxt --tracefs "$instance" --output-dir confined
perfetto start
start_app com.example.notes 200
lmkd 14 "$app" 4
wait_for has_snapshots 1
perfetto finish
crash "$service"
tracerd clean --tracefs "$instance"
[ "$(cat "$instance"/tracing_on "$instance"/set_event)" = 0 ]
rmdir "$instance"
