#!/bin/sh
set -e
[ "$1" = configure ] || exit 0
getent group tracerd >/dev/null || groupadd --system tracerd
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl try-restart tracerd.service
fi
