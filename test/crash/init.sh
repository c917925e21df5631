#!/bin/busybox sh
# shellcheck shell=dash
# The first process of a guest that boots several times. Each boot runs its part of boots.sh, which
# ends by taking the machine down. The disk keeps /var/lib and the results.

/bin/busybox --install -s /bin
export PATH=/bin
mkdir -p /proc /sys /dev /tmp /run /var/lib
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tracefs tracefs /sys/kernel/tracing
mount -t cgroup2 cgroup /sys/fs/cgroup
mkdir /dev/shm
mount -t tmpfs -o size=100% shm /dev/shm
while read -r driver; do insmod "/modules/$driver"; done </drivers
mount -t ext4 /dev/vdb /var/lib
mkdir -p /var/lib/results
cd /var/lib/results || exit

boot=$(($(cat boots 2>/dev/null) + 1))
echo $boot >boots
grep ' _stext$' /proc/kallsyms >>text_addresses
sync
echo "boot $boot"
if timeout -s KILL 600 sh -exc ". /helpers.sh; . /boots.sh; boot_$boot" >$boot.log 2>&1 </dev/null; then
  uname -rm >finished
else
  tail -n 20 $boot.log
fi
tar -cf /dev/vda .
sync
poweroff -f
