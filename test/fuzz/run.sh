#!/usr/bin/env bash
# Runs fuzzers, seeded from kernel_formats/. Their corpora and what they find stay in out/fuzz/.
# Usage: test/fuzz/run.sh SECONDS [FUZZER]...
# Each fuzzer runs that long, and goes on from the corpus of earlier runs.
set -euo pipefail
cd "$(dirname "$0")/../.."

# In this order, since trace_report starts from the corpus of trace_reader.
all_fuzzers=(format_parser print_format page_decoder text_reader trace_reader trace_report)
format_seeds=out/fuzz/formats
trace_seeds=out/fuzz/traces
text_seeds=out/fuzz/texts

# A seed for the first three fuzzers is a format, a NUL and the start of a page.
write_seeds() {
  local dump kernel format events
  rm -rf "$format_seeds" "$trace_seeds" "$text_seeds"
  mkdir -p "$format_seeds" "$trace_seeds" "$text_seeds"
  bazel build //daemon:tracerd
  for dump in kernel_formats/*/; do
    kernel=$(basename "$dump")
    for format in "$dump"/events/*/*/format; do
      { cat "$format"; printf '\0'; head -c 1024 "$dump/per_cpu/cpu0/trace_pipe_raw"; } \
        >"$format_seeds/$kernel-$(basename "$(dirname "$format")")"
    done
    for events in 'kmem/rss_stat' 'signal/*' 'sched/*' 'task/*'; do
      bazel-bin/daemon/tracerd -q --tracefs "$dump" -o "$trace_seeds/$kernel-${events%/*}" "$events"
    done
  done
  cp test/data/*.pftrace "$trace_seeds"
  write_text_seeds
}

# The sample's lines a few at a time, the sample as a page, and a line that fits each pattern.
write_text_seeds() {
  local sample=test/data/kernel-text.txt
  split -l 4 $sample "$text_seeds/lines-"
  { echo '<html><script class="trace-data">'; cat $sample; echo '</script>'; } >"$text_seeds/page"
  sed -E '/^(#|$)/d; s/^([^, ]*)[^ ]* /a-1 [0] 1.0: \1: /; s/\{[^}]*:dev\}/8,1/g
    s/\{[^}:]*:([^},]*),[^}]*\}/\1/g; s/\{[^}]*\}/1/g' analysis/reader/text/patterns.txt |
    split -l 4 - "$text_seeds/patterns-"
}

build_fuzzers() {
  # Another compiler would make the usual output base start again.
  bazel "--output_base=$PWD/out/fuzz/bazel" --max_idle_secs=60 build --config=fuzz \
    --symlink_prefix=out/fuzz/bazel- "${fuzzers[@]/#///test/fuzz:}"
}

run_fuzzer() {
  local name=$1 seeds
  case $name in
    text_reader) seeds=("$text_seeds") ;;
    trace_reader) seeds=("$trace_seeds") ;;
    trace_report) seeds=("$trace_seeds" "$corpora/trace_reader") ;;
    *) seeds=("$format_seeds") ;;
  esac
  echo "Fuzzing $name"
  mkdir -p "$corpora/$name" "${seeds[@]}"
  "out/fuzz/bazel-bin/test/fuzz/$name" "-max_total_time=$length" -timeout=10 -max_len=32768 \
    "-artifact_prefix=out/fuzz/$name-" "$corpora/$name" "${seeds[@]}"
}

length=${1:?give a number of seconds}
shift
fuzzers=("$@")
((${#fuzzers[@]})) || fuzzers=("${all_fuzzers[@]}")

corpora=out/fuzz

tools/install-packages.sh build fuzz
write_seeds
build_fuzzers
for fuzzer in "${fuzzers[@]}"; do
  run_fuzzer "$fuzzer"
done
