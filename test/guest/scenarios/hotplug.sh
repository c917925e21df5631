# shellcheck shell=dash
# A CPU goes offline and comes back, during one recording and before the start of another.

online=/sys/devices/system/cpu/cpu1/online
config signals "ftrace_events: 'signal/signal_generate'"
start during -c signals.pbtxt
taskset 2 workload signals 100 0
echo 0 >$online
workload signals 20 0
start before -c signals.pbtxt -b 4mb --filter 'signal_generate if sig == 10'
echo 1 >$online
taskset 2 workload signals 300 0
stop during
stop before
