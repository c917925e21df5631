# shellcheck shell=bash
# What the scripts in exceptions.toml can use, besides test/shell_helpers.sh.

# tracerd starts `make` itself, so that one is a file in bin/.
export PATH=$PROJECT/test/manual/bin:$PATH

# What needs root is run by a test that has it.
sudo() { "$@"; }

start_service() {
  tracerd serve 2>service.log &
  wait_for grep -qs serving service.log
}

# Prints the ID of a process that lives until the page is done.
idle_process() {
  sleep 600 >/dev/null 2>&1 &
  echo $!
}

# Makes this machine the one device of an adb, for tools/adb-record.sh.
attach_device() {
  printf 'SERIAL\tdevice\n' >devices
  install -D <(printf '#!/bin/sh\necho x86_64\n') device-bin/getprop
  install -D "$PROJECT/test/live/stand_in_adb.sh" host-bin/adb
  install -D "$PROJECT/daemon/tracerd" built/x86_64/tracerd
  ln -sfn "$PROJECT/tools" tools
  export PATH=$PWD/host-bin:$PATH TRACERD_BINARIES=built
}
