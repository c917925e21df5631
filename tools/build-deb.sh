#!/usr/bin/env bash
# Builds the Debian package for this machine, and prints its path.
set -euo pipefail
exec "$(dirname "$0")/build-packages.sh" "$(uname -m | sed s/aarch64/arm64/)" deb
