# shellcheck shell=dash
# What `tracerd check` says to root, to another user, and without the kernel's BTF.

check_as() {
  local name=$1 status=0
  shift
  "$@" >"$name.txt" || status=$?
  echo $status >"$name.status"
}

check_as root tracerd check

echo 'stranger:x:1234:1234::/:/bin/sh' >>/etc/passwd
check_as stranger su stranger -c '/bin/tracerd check'

hide_btf='[ ! -e /sys/kernel/btf ] || mount -t tmpfs none /sys/kernel/btf'
check_as no_btf unshare -m sh -c "$hide_btf; tracerd check"
