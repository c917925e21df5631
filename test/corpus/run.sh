#!/usr/bin/env bash
# Tests the leak rule on real programs: records each half of corpus.txt, and judges it. It needs
# root. The traces stay in out/corpus/.
# Usage: test/corpus/run.sh [SECONDS [HALF...]]
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=${1:-90}
halves=("${@:2}")
((${#halves[@]})) || halves=(tuning held-out)

tools/install-packages.sh build corpus
bazel build //daemon:tracerd //analysis:tracerq
status=0
for half in "${halves[@]}"; do
  echo "Recording the half '$half' for $seconds s" >&2
  test/corpus/record.sh bazel-bin/daemon/tracerd "$half" "$seconds" "out/corpus/$half"
  test/corpus/judge.sh bazel-bin/analysis/tracerq "out/corpus/$half" || status=1
done
exit $status
