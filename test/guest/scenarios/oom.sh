# shellcheck shell=dash
# A leaker, a sawtooth and a large steady process run side by side. Beside them a glutton leaks until it
# is killed for real, which fires the flight recorder.

tracerd serve --socket /tmp/oom.socket -c /config/oom-flight-recorder.pbtxt 2>service.txt &
service=$!
wait_for grep -q serving service.txt
named cache hold 96 1000000 &
cache=$!
wait_for grep -q 'RssAnon:.* 9[89]... kB' /proc/$cache/status
start memory -c /config/mem.pbtxt
named leaker leak 256 100 100000 &
leaker=$!
named collector sawtooth 24 800 100000 &
collector=$!

make_cgroup small 64M
in_cgroup small named glutton leak-beside-shared 512 100 1000 &
echo $! >victim
wait $! || true
wait_for grep -q 'snapshot-0001\.pftrace' service.txt
stop memory
kill $service $cache $leaker $collector
wait
rmdir "$CGROUPS/small"
