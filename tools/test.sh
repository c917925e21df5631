#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests, then those in a Linux 6.12 guest.
# Arguments go to `bazel test`.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install-packages.sh build test

if ((EUID == 0)); then
  bazel test "$@" //...
else
  # Tests tagged `live` mount tracefs, which takes root.
  bazel test --test_tag_filters=-live "$@" //...
  sudo -v
  bazel test --test_tag_filters=live --run_under='sudo -E' "$@" //...
fi
test/guest/run.sh x86_64-6.12
