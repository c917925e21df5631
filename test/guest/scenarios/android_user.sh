# shellcheck shell=dash
# The shell user on a user build: the top level only, and few of the events.

# shellcheck source=test/guest/android/device.sh
. /android/device.sh
boot_android user

start_as_shell memory -c /config/mem.pbtxt
lmkds=
for release in 9 12 14 16; do
  start_app "com.example.app$release" $((release == 16 ? 200 : 900 + release))
  lmkd $release "$app" 3 &
  lmkds="$lmkds $!"
done
start_app com.example.notes:sync 500
for lmkd in $lmkds; do wait "$lmkd"; done
stop_as_shell memory
kill "$app"
expect_same_tracefs
cp "$PROPERTIES"/atrace_calls calls_for_memory

config throttled "ftrace_events: 'kmem/rss_stat' throttle_rss_stat: true"
as_shell tracerd -c throttled.pbtxt -o throttled.pftrace -- workload hold 32 0 2>throttled.txt
expect_same_tracefs

# Perfetto comes second, and then first.
start_app com.example.maps 0
start_as_shell yields -a com.example memory gfx kswapd sched/sched_switch
tags >own_tags
echo "I|$$|before" >"$TRACING"/trace_marker
has_read_the_marker() { ! grep -q '|before' "$TRACING"/trace; }
wait_for has_read_the_marker
perfetto start
kill "$app"
perfetto finish
wait_for grep -q gfx "$PROPERTIES"/tags
echo "I|$$|after" >"$TRACING"/trace_marker
stop_as_shell yields
[ -z "$(tags)" ]
grep -q 0 "$TRACING"/tracing_on

perfetto start
if as_shell tracerd -o refused.pftrace -t 1s gfx sched 2>refused.txt; then exit 1; fi
perfetto finish

# The capture script.
mkdir -p built/x86_64 built/arm64 built/arm
for directory in built/*; do ln -s /bin/tracerd "$directory"; done
export TRACERD_BINARIES="$PWD/built"
bash /android/adb-record.sh -c /config/mem.pbtxt -o "it's here.pftrace" -- workload hold 8 0 2>captured.txt
bash /android/adb-record.sh -o stopped.pftrace sched 2>stopped.txt &
wait_for grep -qs 'tracerd: recording' stopped.txt
kill $!
wait $!
status=0
echo 'bufers {}' | bash /android/adb-record.sh -c - 2>bad_config.txt || status=$?
[ $status = 2 ]
touch bad-cable
if bash /android/adb-record.sh -o damaged.pftrace -t 1ms sched 2>damaged.txt; then exit 1; fi
rm -r built /data/local/tmp/tracerd
