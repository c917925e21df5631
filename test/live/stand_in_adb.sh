#!/usr/bin/env bash
# Stands in for adb, with this machine as the device. In the current directory, `devices` is what
# it lists, `device/` is /data/local/tmp, and `calls` gets what it was asked.
set -eu
echo "$*" >>calls
if [[ $1 == devices ]]; then
  echo 'List of devices attached'
  exec cat devices
fi
shift 2
set -- "${@//\/data\/local\/tmp/$PWD/device}"
case $1 in
  push) cp "$2" "$3" ;;
  pull)
    cp "$2" "$3"
    [[ ! -e bad-cable ]] || truncate -s -1 "$3" ;;
  # As on a device, signals to adb do not reach the command.
  shell) PATH=$PWD/device-bin:$PATH setsid --fork --wait sh -c "$2" ;;
esac
