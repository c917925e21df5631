# shellcheck shell=dash
# One process allocates real DMA-BUFs, passes some to another and exits.

# Only Debian's x86-64 6.12 has a heap. The test checks which kernels have one.
[ -e /dev/dma_heap/system ] || exit 0
remember_tracefs
cd /tmp || exit
named holder hold-buffers &
holder=$!
wait_for test -e holder.socket
(named early allocate-buffers 1 1)
cd - || exit
start memory -c /config/mem.pbtxt
(cd /tmp && named allocator allocate-buffers 6 4)
stop memory
kill $holder
expect_same_tracefs
