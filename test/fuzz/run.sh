#!/usr/bin/env bash
# Runs fuzzers, seeded from kernel_formats/. Their corpora and what they find stay in out/fuzz/.
# Usage: test/fuzz/run.sh SECONDS [format_parser|print_format|page_decoder|trace_reader]...
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=$1
shift
(($#)) || set -- format_parser print_format page_decoder trace_reader

tools/install-packages.sh build fuzz
mkdir -p out/fuzz/{formats,traces}
bazel build //daemon:tracerd
for dump in kernel_formats/*/; do
  kernel=$(basename "$dump")
  for format in "$dump"/events/*/*/format; do
    { cat "$format"; printf '\0'; head -c 1024 "$dump/per_cpu/cpu0/trace_pipe_raw"; } \
      >"out/fuzz/formats/$kernel-$(basename "$(dirname "$format")")"
  done
  for events in 'kmem/rss_stat' 'signal/*' 'sched/*' 'task/*'; do
    bazel-bin/daemon/tracerd -q --tracefs "$dump" -o "out/fuzz/traces/$kernel-${events%/*}" "$events"
  done
done
cp test/data/*.pftrace out/fuzz/traces

for name in "$@"; do
  # Another compiler would make the usual output base start again.
  bazel "--output_base=$PWD/out/fuzz/bazel" build --config=fuzz --symlink_prefix=out/fuzz/bazel- "//test/fuzz:$name"
  [[ $name == trace_reader ]] && seeds=traces || seeds=formats
  mkdir -p "out/fuzz/$name"
  "out/fuzz/bazel-bin/test/fuzz/$name" "-max_total_time=$seconds" -timeout=10 -max_len=32768 \
    "-artifact_prefix=out/fuzz/$name-" "out/fuzz/$name" "out/fuzz/$seeds"
done
