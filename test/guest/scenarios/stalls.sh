# shellcheck shell=dash
# Stalls of known causes, one after another on CPU 1, and then nothing. Each program writes down what
# it lost by a measure that does not come from the trace.

# The memory controller may be of version 1, but the others are here.
UNIFIED=/sys/fs/cgroup
echo +cpu +io >$UNIFIED/cgroup.subtree_control
mkdir $UNIFIED/disk $UNIFIED/quota
echo "$(cat /sys/block/vda/dev) riops=10" >$UNIFIED/disk/io.max
echo '20000 100000' >$UNIFIED/quota/cpu.max
make_cgroup small 8M
mkdir -p $UNIFIED/small
zram=zram$(cat /sys/class/zram-control/hot_add)
echo 256M >"/sys/block/$zram/disksize"
mkswap "/dev/$zram"
swapon "/dev/$zram"
for name in cpu_hog victim disk_reader grower rationed crowded lock_waiter rwlock_waiter pipe_waiter \
  tcp_waiter unix_waiter mutex_waiter long_caller; do
  ln -s /bin/stalled /bin/$name
done

# Usage: stall UNIFIED_CGROUP|none NAME ARGUMENT...
stall() (
  [ "$1" = none ] || echo 0 >"$UNIFIED/$1/cgroup.procs"
  shift
  exec taskset 2 "$@" >"$1.ns"
)
throttled_ns() { awk '/^throttled_usec/ { print $2 "000" }' $UNIFIED/quota/cpu.stat; }
# A program's own measure is of its time in the queue, whatever kept it there. Usage: spin_in_quota NAME
spin_in_quota() {
  local before
  before=$(throttled_ns)
  stall quota "$1" spin 400
  echo $(($(throttled_ns) - before)) >"$1.ns"
}

# Everything else keeps to CPU 0.
taskset -p 1 $$
start made --config /config/stalls.pbtxt

stall disk disk_reader read /dev/vda 16
(in_cgroup small stall small grower grow $UNIFIED/small/memory.pressure)
spin_in_quota rationed

taskset 2 cpu_hog spin 600000 &
hog=$!
# It is born on CPU 1, so that it never waits behind the recorder.
taskset 2 sh -c 'victim spin 1000 >victim.ns && true'
stall none lock_waiter lock 200
# The CPU never goes idle, so only the scheduler's own functions show this quota.
spin_in_quota crowded
end $hog
stop made

start asleep --config /config/stalls.pbtxt
for way in rwlock pipe tcp unix; do stall none ${way}_waiter $way 500; done
stall none long_caller call 31
stop asleep
rm /tmp/stalled.socket

# None of these waits ends, and only the last begins within the recording.
hung=
hang() {
  "$1_waiter" "$1" 600000 &
  hung="$hung $!"
  wait_for sh -c "[ \$(grep -l '^State:.S' /proc/$!/task/*/status | wc -l) = 2 ]"
}
for way in mutex rwlock pipe; do hang $way; done
start hung --config /config/stalls.pbtxt
hang tcp
sleep 1
stop hung

# They still wait, as a standby does for its lock, and a writer for a pager that was left open.
remember_tracefs
tracerd -o idle.pftrace -t 2s stalls 2>idle.txt
expect_same_tracefs
for pid in $hung; do end "$pid"; done

swapoff "/dev/$zram"
wait_for sh -c "echo ${zram#zram} >/sys/class/zram-control/hot_remove"
wait_for rmdir $UNIFIED/disk $UNIFIED/quota $UNIFIED/small
[ "$CGROUPS" = $UNIFIED ] || wait_for rmdir "$CGROUPS/small"
echo -cpu -io >$UNIFIED/cgroup.subtree_control
