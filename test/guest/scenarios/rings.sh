# shellcheck shell=dash
# Long gaps, markers that nearly fill a page, each reader and sub-buffer size, and an overrun.

events="ftrace_events: 'signal/signal_generate' ftrace_events: 'ftrace/print'
  event_filters { event: 'signal_generate' filter: 'sig == 10' }"
variants="read"
config read "$events"
if [ -e "$TRACING"/buffer_subbuf_size_kb ]; then
  variants="read mmap read_large mmap_large"
  config mmap "$events reader: READER_MMAP"
  config read_large "$events sub_buffer_size_kb: 64"
  config mmap_large "$events sub_buffer_size_kb: 64 reader: READER_MMAP"
fi
# Through one service, because only one process can have the top level, where markers arrive.
tracerd serve --socket /tmp/rings.socket 2>service.txt &
service=$!
wait_for grep -q serving service.txt
for name in $variants; do start "$name" --socket /tmp/rings.socket -c "$name.pbtxt"; done
probes=$(tracerd status --socket /tmp/rings.socket | sed -n 's/.*probes \([0-9]*\).*/\1/p')
# The variants give equal events, so only these show that each was really used.
cp "/proc/$probes/maps" maps
cat "$TRACING"/instances/tracerd-*/buffer_subbuf_size_kb >sub_buffer_sizes || true
workload signals 2000 0
workload signals 3 2
for size in 1000 4000 4001 4002 4003 4040; do
  head -c $size /dev/zero | tr '\0' x >/tmp/marker
  dd if=/tmp/marker of="$TRACING"/trace_marker bs=8192
done
for name in $variants; do stop "$name"; done

config overrun "ftrace_events: 'signal/signal_generate' buffer_size_kb: 64
  event_filters { event: 'signal_generate' filter: 'sig == 10' }"
# The task events that give names would be among those lost.
sed -i /process_stats/d overrun.pbtxt
start overrun --socket /tmp/rings.socket -c overrun.pbtxt
kill -STOP "$probes"
workload signals 10000 0
kill -CONT "$probes"
stop overrun
kill $service
wait $service
