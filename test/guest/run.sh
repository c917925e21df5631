#!/usr/bin/env bash
# Boots each guest, and checks what it recorded.
# Usage: test/guest/run.sh GUEST...
# GUEST_IS_QUICK=1 leaves out the longest scenarios.
set -euo pipefail
cd "$(dirname "$0")/../.."

tools/install-packages.sh build test
for guest in "$@"; do
  test/guest/boot.sh "$guest"
  bazel build //test/guest:guest_test
  TRACERD_GUEST=$PWD/out/guests/$guest bazel-bin/test/guest/guest_test --gtest_brief=1 \
    "--gtest_filter=*${GUEST_IS_QUICK:+-*Owners*:*Census*:Containers*:AndroidUser*:Stalls.*}" "--gtest_output=xml:out/guests/$guest/test.xml"
done
