#!/usr/bin/env bash
# Fails if a rotating recording grows while processes come and go. It runs in a guest, since the
# page samples that a recording holds rightly follow whatever else its machine does.
# Usage: test/soak/churn.sh [MINUTES [TRACERD_FLAG...]]
set -euo pipefail
cd "$(dirname "$0")/../.."
minutes=${1:-60}

files=$(mktemp -d)
trap 'rm -rf "$files"' EXIT
cp test/soak/{growth,churn_scenario}.sh "$files"
echo "$minutes" >"$files/minutes"
echo "${@:2}" >"$files/flags"

results=$PWD/out/soak${2:-}
GUEST_FILES=$files GUEST_RESULTS=$results GUEST_SECONDS=$((minutes * 60 + 600)) \
  test/guest/boot.sh x86_64-6.12 churn_scenario
grep -v '^+' "$results/churn_scenario/log"
[[ $(<"$results/churn_scenario/status") == 0 ]]
