# shellcheck shell=dash
# About 100 MiB go in each of many ways that no RSS shows, beside a busy and innocent neighbour. Each
# way has a recording of its own, and then a moment is taken by a tracerd that has seen none of it.

mkdir -p /run/app /tmp/scratch
make_cgroup tenant
named neighbour sawtooth 16 1600 100000 &
neighbour=$!
(while dd if=/dev/zero of=/tmp/scratch/file bs=1M count=2 2>/dev/null; do sleep 0.5; done) &
scribbler=$!

# While the neighbour unmaps its pages they are in no count. An emulator is slow enough at that to
# spoil the first or the last reading of the ledger. Usage: at_rest COMMAND...
at_rest() {
  kill -STOP $neighbour
  wait_for grep -q '^State:.T' /proc/$neighbour/status
  "$@"
  kill -CONT $neighbour
}

# Usage: with_hog KIND [MIB]
with_hog() {
  at_rest start "$1" memory
  in_cgroup tenant hog_named culprit "$1" "${2:-100}" &
  local culprit=$! began
  began=$(date +%s)
  wait_for test -e taken
  # Swap counts in a process's size. On a slow host, one that had only just stopped would rightly be
  # called still growing.
  [ "$1" != swap ] || sleep $(($(date +%s) - began + 1))
  at_rest stop "$1"
  take_moment "$1"
  end $culprit
  rm taken
}

# Usage: with_driver KIND
with_driver() {
  at_rest start "$1" memory
  # It comes after the recorder has read the kernel's symbols.
  insmod /modules/t_leak.ko
  fire leak "$1" 100
  at_rest stop "$1"
  take_moment "$1"
  rmmod t_leak
}

start idle memory
sleep 2
stop idle
take_moment idle

# A ring that wraps, and files that rotate, still know the writer when it is long gone.
at_rest start tmpfs memory
start wrapped memory -b 256kb
start rotated memory --rotate-time 1s --keep 1
(in_cgroup tenant /bin/dd if=/dev/zero of=/run/app/cache.db bs=1M count=100)
at_rest stop tmpfs
workload signals 8000 0
for _ in 1 2; do wait_for test ! -e "$(printf '%s\n' rotated.*.pftrace | tail -n 1)"; done
stop wrapped
stop rotated
mv rotated.*.pftrace rotated.pftrace
take_moment tmpfs
rm /run/app/cache.db

with_hog deleted
with_hog memfd
with_hog segment
with_hog pipes
with_hog unix
echo 60000 70000 80000 >/proc/sys/net/ipv4/udp_mem
with_hog udp
with_hog bpf-maps
# Its default for this machine is less.
echo 60000 70000 80000 >/proc/sys/net/ipv4/tcp_mem
with_hog tcp

mount -o loop /ext4.img /mnt
with_hog dentries
wait_for umount /mnt

# A 32-bit process has too few addresses for the first. Only x86-64 has small enough huge pages.
if [ -e /proc/sys/vm/nr_overcommit_hugepages ]; then with_hog page-tables; fi
if grep -q 'Hugepagesize: *2048 kB' /proc/meminfo; then
  echo 100 >/proc/sys/vm/nr_overcommit_hugepages
  with_hog huge 96
  echo 0 >/proc/sys/vm/nr_overcommit_hugepages
fi

echo 200M >/sys/block/zram0/disksize
mkswap /dev/zram0
swapon /dev/zram0
with_hog swap
swapoff /dev/zram0
echo 1 >/sys/block/zram0/reset

with_driver kmalloc
with_driver pages
with_driver vmalloc
end $neighbour $scribbler
