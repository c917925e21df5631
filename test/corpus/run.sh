#!/usr/bin/env bash
# Tests the leak rule on real programs: records each set of corpus.txt, and judges it. It needs
# root. The traces stay in out/corpus/.
# Usage: test/corpus/run.sh [SECONDS [SET...]]
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=${1:-180}
sets=("${@:2}")
((${#sets[@]})) || sets=(tuning held-out servers)

tools/install-packages.sh build corpus
[[ ${sets[*]} != *servers* ]] || tools/install-packages.sh servers
bazel build //daemon:tracerd //analysis:tracerq
status=0
for set in "${sets[@]}"; do
  echo "Recording the set '$set' for $seconds s" >&2
  test/corpus/record.sh bazel-bin/daemon/tracerd "$set" "$seconds" "out/corpus/$set"
  test/corpus/judge.sh bazel-bin/analysis/tracerq "out/corpus/$set" || status=1
done
exit $status
