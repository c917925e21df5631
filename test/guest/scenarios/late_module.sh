# shellcheck shell=dash
# A module is loaded after the service has started, and unloaded in the midst of a recording.

export TRACERD_SOCKET=/tmp/late.socket
tracerd serve 2>service.txt &
service=$!
wait_for grep -q serving service.txt
start early signal/signal_generate
insmod /modules/t_ion.ko
start late --name late ion/ion_stat
fire ion ion_stat - 5 65536 65536
# The kernel empties its rings when a module with a used event goes.
tracerd snapshot late -o /dev/null
rmmod t_ion
stop late
stop early
kill $service
wait $service
