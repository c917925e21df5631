#!/bin/sh
set -e
[ "$1" = configure ] || exit 0
getent group tracerd >/dev/null || groupadd --system tracerd
getent passwd tracerd-history >/dev/null ||
  useradd --system --gid tracerd --no-create-home --home-dir /nonexistent --shell /usr/sbin/nologin tracerd-history
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  # systemctl says so if it fails, as with a bad config. That must not stop the upgrade.
  systemctl try-restart tracerd.service tracerd-history.service || true
fi
