# shellcheck shell=dash
# trace_printk in a live recording, from a module that comes after the recording has started. And
# records of the ftrace group that can't arrive.

# On Linux 6.1, the first instance changes what the top level's buffer_size_kb reads.
mkdir "$TRACING"/instances/first
rmdir "$TRACING"/instances/first
remember_tracefs
export TRACERD_SOCKET=/tmp/printk.socket
tracerd serve 2>service.txt &
service=$!
wait_for grep -q serving service.txt

start late --name late ftrace/bprint ftrace/bputs
# Another recording that comes and goes leaves the first one its records.
tracerd -o brief.pftrace ftrace/bputs -- true
insmod /modules/t_printk.ko
fire printk late
# An address can be named only while its module is there.
tracerd snapshot late -o /dev/null
rmmod t_printk
stop late
kill $service
wait $service
unset TRACERD_SOCKET

# The module is gone before the rings are next read.
config gone "ftrace_events: 'ftrace/*' drain_period_ms: 60000"
tracerd -c gone.pbtxt -o gone.pftrace -- sh -ec '
  insmod /modules/t_printk.ko
  echo gone >/sys/module/t_printk/parameters/fire
  rmmod t_printk'

if tracerd -o never.pftrace ftrace/function ftrace/kernel_stack -- true 2>never.txt; then exit 1; fi
expect_same_tracefs
