# shellcheck shell=dash
# The trace that a release keeps: owners, inventories, cgroups, stacks and a kill, in one small file.

mkdir -p /run/app
insmod /modules/t_leak.ko
make_cgroup shop.service 16M
start guest -c /config/mem.pbtxt --compress zstd --stacks --kernel-heap \
  --stack-on 'signal_generate if sig == 9'
hog_named camera memfd 40 &
camera=$!
wait_for test -e taken
billing mmap 16 1 gate &
billing=$!
touch gate
wait_for test -e gate.done
fire leak kmalloc 12
(
  echo 0 >"$CGROUPS/shop.service/cgroup.procs"
  named shop leak 1024 20 1000
) || true
stop guest
end $camera
end $billing
