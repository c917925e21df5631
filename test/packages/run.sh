#!/usr/bin/env bash
# Builds every package for both architectures, and uses each. It needs root and an x86-64 machine.
# Usage: test/packages/run.sh
set -euo pipefail
cd "$(dirname "$0")/../.."

step() { echo "== $*" && timeout -k 5 900 "$@"; }

tools/install-packages.sh test packages-test
for architecture in x86_64 arm64; do
  tools/build-packages.sh $architecture
  step test/packages/contents_test.sh $architecture
done
step test/packages/empty_root_test.sh
step test/packages/arm64_test.sh
step test/packages/debian11_test.sh
step test/packages/rpm_test.sh
echo "The packages work."
