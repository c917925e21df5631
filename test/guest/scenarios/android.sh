# shellcheck shell=dash
# Android's and Mali's events, with scripted values, through the presets.

for module in dma_heap ion heap_pointer lmk mali fields; do insmod "/modules/t_$module.ko"; done
echo $$ >pid
sleep 1000 &
victim=$!
echo $victim >victim

fire_heaps() {
  fire "$1" ion_heap_grow system 4096 0
  fire "$1" ion_heap_grow unlisted 8192 100
  fire "$1" ion_heap_shrink system 4096 4096
}

start memory -c /config/mem.pbtxt
fire dma_heap dma_heap_stat - 71 1048576 1048576
fire dma_heap dma_heap_stat - 72 2097152 3145728
fire dma_heap dma_heap_stat - 71 -1048576 2097152
fire dma_heap dma_heap_stat - 73 4096 5368709120
fire ion ion_stat - 5 65536 65536
fire ion ion_stat - 6 131072 196608
fire ion ion_stat - 5 -65536 131072
fire_heaps heap_pointer
fire lmk lowmemory_kill sleep $victim 100 200 300
stop memory
kill $victim

rmmod t_heap_pointer
insmod /modules/t_heap_string.ko
start strings -c /config/mem.pbtxt
fire_heaps heap_string
stop strings

start gpu -c /config/gpu.pbtxt
taskset -p 2 $$
fire mali mali_KCPU_FENCE_WAIT_END - 10 1 3 0 0
fire mali mali_KCPU_CQS_WAIT_START - 10 1 1 5 6
fire mali mali_KCPU_FENCE_WAIT_START - 10 1 2 7 8
fire mali mali_CSF_INTERRUPT_START - 10 1 4886718345
fire mali mali_CSF_INTERRUPT_END - 10 1 4886718345
fire mali mali_KCPU_CQS_WAIT_END - 10 1 1 5 6
fire mali mali_KCPU_CQS_SET - 10 1 1 9 9
fire mali mali_KCPU_FENCE_WAIT_END - 10 1 2 7 8
fire mali mali_KCPU_FENCE_SIGNAL - 10 1 2 9 9
taskset -p 3 $$
stop gpu

config fields "ftrace_events: 'tracerd_test/*' symbolize_ksyms: true"
start fields -c fields.pbtxt
fire fields every_field abcdefghij -2 -5000000000 4294967297 3
stop fields

rmmod t_dma_heap t_ion t_heap_string t_lmk t_mali t_fields
