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

needs_reboot() { grep -q '^after_reboot()' "/test/checks/$1.sh"; }

# Gives each check the package as it was installed, whatever the one before it did.
reset_machine() {
  [[ -e /usr/bin/tracerd ]] || install_package
  systemctl disable --quiet --now tracerd
  systemctl reset-failed
  rm -rf /var/lib/tracerd /run/tracerd
  cp /test/default /etc/default/tracerd
  journalctl --sync
  journalctl --quiet --lines=1 --cursor-file=journal-start >/dev/null
}

send_results() {
  touch "/out/boot-$boot-ended"
  tar -cf /dev/vdb -C /out .
}

mkdir -p /out
echo >>/test/boots
boot=$(wc -l </test/boots)
if ((boot == 1)); then
  install_package
  cp /etc/default/tracerd /test/default
  useradd member
  usermod -aG tracerd member
  useradd outsider
fi

for check in $(</test/wanted); do
  [[ ! -e /out/$check/status ]] || continue
  install -d -m 777 "/out/$check"
  cd "/out/$check"
  status=0
  if [[ -e rebooted ]]; then
    run_step "$check" after_reboot || status=$?
  else
    reset_machine
    run_step "$check" check || status=$?
    if ((status == 0)) && needs_reboot "$check"; then
      touch rebooted
      send_results
      exit
    fi
  fi
  journalctl --sync
  journalctl "--after-cursor=$(<journal-start)" --unit=tracerd >journal
  echo "$status" >status
  echo "check $check: status $status"
done
touch /out/finished
send_results
