# shellcheck shell=dash
# Every event under a varied workload: the raw pages, the kernel's text for them, and our trace.

insmod /modules/t_fields.ko
cat >/tmp/varied.sh <<'END'
echo every_field abc -2 -5000000000 4294967297 3 >/sys/module/t_fields/parameters/fire
mount -o loop /ext4.img /mnt
mkdir /mnt/d
dd if=/dev/urandom of=/mnt/d/a bs=16k count=4 conv=fsync
ln -s a /mnt/d/b
mv /mnt/d/a /mnt/d/c
truncate -s 100 /mnt/d/c
sync
rm -r /mnt/d
umount /mnt
ping -c 1 127.0.0.1
nc -l -p 7000 </dev/null &
until netstat -ltn | grep -q ':7000 '; do sleep 0.1; done
echo hello | nc 127.0.0.1 7000
mkdir /sys/fs/cgroup/judge
rmdir /sys/fs/cgroup/judge
insmod /modules/t_ion.ko
workload signals 3 0
workload sched 5 0 1
workload hold 1 1
END
tracerd dump ./dump '*/*' -b 24mb --text --symbols -- sh /tmp/varied.sh
config all "ftrace_events: '*/*' symbolize_ksyms: true"
echo 'write_into_file: true' >>all.pbtxt
tracerd -c all.pbtxt --tracefs dump -o all.pftrace
rmmod t_fields t_ion
