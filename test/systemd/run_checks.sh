#!/bin/bash
# Runs in the guest after each boot. It runs the checks that are left, until one needs a reboot, and
# sends /out back as a tar file on the second disk.
set -euo pipefail

# Runs one function of the check in the current directory. Usage: run_step CHECK FUNCTION
run_step() {
  timeout -k 5 400 bash -euo pipefail -c \
    ". /test/helpers.sh; . /test/checks/$1.sh; set -x; $2" >>log 2>&1 </dev/null
}

install_package() { apt-get install -qq /test/tracerd.deb >/dev/null; }

# Usage: defines CHECK FUNCTION
defines() { grep -q "^$2()" "/test/checks/$1.sh"; }

# Gives each check the package as it was installed, whatever the one before it did.
reset_machine() {
  [[ -e /usr/bin/tracerd ]] || install_package
  systemctl disable --quiet --now tracerd-history tracerd
  systemctl reset-failed
  rm -rf /var/lib/tracerd{,-history} /run/tracerd
  cp /test/defaults/* /etc/default
  journalctl --sync
  journalctl --quiet --lines=1 --cursor-file=journal-start >/dev/null
  # A hard reset must not undo any of this.
  sync
}

send_results() {
  touch "/out/boot-$boot-ended"
  tar -cf /dev/vdb -C /out .
}

# Then the reset is a panic, and QEMU outlasts it.
has_persistent_ring() { [[ -e /sys/kernel/tracing/instances/tracerd ]]; }

# As a loss of power would. Only the second disk is synced, and the next boot takes /out from it.
hard_reset() {
  send_results
  date +%s%N >reset-time
  tar -rf /dev/vdb -C /out "./$check/reset-time"
  sync /dev/vdb
  if has_persistent_ring; then echo c; else echo b; fi >/proc/sysrq-trigger
}

mkdir -p /out
echo >>/test/boots
boot=$(wc -l </test/boots)
if ((boot == 1)); then
  install_package
  install -D -m 644 -t /test/defaults /etc/default/tracerd*
  useradd member
  usermod -aG tracerd member
  useradd outsider
else
  tar -xf /dev/vdb -C /out
fi

for check in $(</test/wanted); do
  [[ ! -e /out/$check/status ]] || continue
  install -d -m 777 "/out/$check"
  cd "/out/$check"
  status=0
  if [[ -e rebooted ]]; then
    run_step "$check" after_reboot || status=$?
  elif [[ -e reset-time ]]; then
    run_step "$check" after_reset || status=$?
  else
    reset_machine
    run_step "$check" check || status=$?
    if ((status == 0)) && defines "$check" after_reset; then hard_reset; fi
    if ((status == 0)) && defines "$check" after_reboot; then
      touch rebooted
      send_results
      exit
    fi
  fi
  journalctl --sync
  journalctl "--after-cursor=$(<journal-start)" --unit=tracerd --unit=tracerd-history >journal
  echo "$status" >status
  echo "check $check: status $status"
done
touch /out/finished
send_results
if has_persistent_ring; then systemctl --force poweroff; fi
