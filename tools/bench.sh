#!/usr/bin/env bash
# Builds and runs the benchmark, five times each in random order. It needs root.
# Without a filter, it measures what docs/performance.md shows, but for the part `history`.
# Usage: tools/bench.sh [--tracebox PATH] [--trace-processor PATH] [--trace-cmd PATH]
#                       [--baseline DIRECTORY] [--benchmark_filter=REGEX]
#        tools/bench.sh history [host|guest|week]...
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
[[ ${1:-} != history ]] || exec "$project/test/bench/history.sh" "${@:2}"

"$project/tools/install-packages.sh" build test bench
(cd "$project" && bazel build //test/bench/... //daemon:tracerd //analysis:tracerq //test:{workload,hog})
shown='^(whole/memory/(tracerd|history|perfetto)|whole/build/(tracerd|stacks)|whole/idle/tracerd|whole/sched/.*|server/.*'
shown+='|(memory|sched)/(read|perfetto|floor)|load/(tracerq|perfetto)|now/(tracerq|smem))/'
TRACERD_PROJECT=$project exec "$project/bazel-bin/test/bench/bench" --benchmark_repetitions=5 \
  --benchmark_enable_random_interleaving=true "--benchmark_filter=$shown" "$@"
