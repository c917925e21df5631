# shellcheck shell=dash
# Each kind of stack, on a static program without frame pointers and on a driver that leaks.

tracerd memory --heap --heap-budget 100 --stack-on 'signal_generate if sig == 12' -o heap.pftrace \
  -- billing new 16 2 2>heap.txt

tracerd memory --heap --heap-budget 100 -o brittle.pftrace \
  -- brittle throw,leave,realloc,calloc,sandbox 2>brittle.txt

billing mmap 32 1 gate &
billing=$!
insmod /modules/t_leak.ko
start held memory --stacks --page-sample 64kb --kernel-heap
touch gate
fire leak kmalloc 24
wait_for test -e gate.done
stop held
end $billing
rmmod t_leak
