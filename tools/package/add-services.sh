#!/usr/bin/env bash
# Adds the systemd units and their settings to a package's root.
# Usage: tools/package/add-services.sh ROOT UNIT_DIRECTORY
set -euo pipefail
install -D -m 644 -t "$1/$2" daemon/init/{tracerd,tracerd-history}.service
install -D -m 644 tools/package/default "$1/etc/default/tracerd"
install -D -m 644 tools/package/history-default "$1/etc/default/tracerd-history"
