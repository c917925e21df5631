#!/bin/busybox sh
# shellcheck shell=dash
# A guest's first process: runs each scenario in a directory of its own, and sends them all back
# as a tar file on the disk.

/bin/busybox --install -s /bin
export PATH=/bin
mkdir -p /proc /sys /dev /out /tmp /run /etc /mnt
chmod 1777 /tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t debugfs debugfs /sys/kernel/debug
mount -t tracefs tracefs /sys/kernel/tracing
mount -t cgroup2 cgroup /sys/fs/cgroup
# A kernel that still has version 1 of the memory controller is tested with that.
mkdir /memory /dev/shm
mount -t cgroup -o memory cgroup /memory 2>/dev/null || echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mount -t tmpfs -o size=100% shm /dev/shm
while read -r driver; do insmod "/modules/$driver"; done </drivers
ip link set lo up

wanted=$(cat /wanted)
# The judges come last: their many files on tmpfs would take up an inventory's time.
list_scenarios() { (cd /scenarios && printf '%s\n' * | sed 's/\.sh$//'); }
[ -n "$wanted" ] || wanted="$(list_scenarios | grep -v ^judge) $(list_scenarios | grep ^judge)"
for name in $wanted; do
  mkdir "/out/$name"
  cd "/out/$name" || exit
  start=$(date +%s)
  script=/scenarios/$name.sh
  seconds=600
  # A benchmark or a soak runs only when it is named, and for as long as the guest may.
  [ -e "$script" ] || script=/$name.sh seconds=86400
  echo "starting $name"
  timeout -s KILL "$seconds" sh -exc ". /helpers.sh; . $script" >log 2>&1 </dev/null
  status=$?
  # One that fails may leave the machine full.
  rm -rf /dev/shm/*
  echo "$status" >status
  echo "scenario $name: status $status, $(($(date +%s) - start)) s"
done

cd /out || exit
uname -rm >finished
tar -cf /dev/vda .
sync
reboot -f
