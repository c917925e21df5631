#!/usr/bin/env bash
# Runs fuzzers, seeded from kernel_formats/. Their corpora and what they find stay in out/fuzz/.
# Usage: test/fuzz/run.sh SECONDS|short [FUZZER]...
#   SECONDS  Each fuzzer runs this long, and goes on from the corpus of earlier runs.
#   short    Each makes a fixed number of runs from the seeds alone, in the sanitizers' build.
set -euo pipefail
cd "$(dirname "$0")/../.."

# In this order, since trace_report starts from the corpus of trace_reader.
all_fuzzers=(format_parser print_format page_decoder text_reader trace_reader trace_report unpacker)
declare -A short_runs=(
  [format_parser]=20000
  [print_format]=20000
  [page_decoder]=20000
  [text_reader]=5000
  [trace_reader]=5000
  [trace_report]=1000 # Its seeds, about 650, count too.
  [unpacker]=20000
)
format_seeds=out/fuzz/formats
trace_seeds=out/fuzz/traces
text_seeds=out/fuzz/texts
packed_seeds=out/fuzz/packed

# A seed for the first three fuzzers is a format, a NUL and the start of a page.
write_seeds() {
  local dump kernel format events
  rm -rf "$format_seeds" "$trace_seeds" "$text_seeds" "$packed_seeds"
  mkdir -p "$format_seeds" "$trace_seeds" "$text_seeds" "$packed_seeds"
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
  write_packed_seeds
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

# The sample in each kind of archive, and with each compressor by itself and in a tar file.
write_packed_seeds() (
  cd "$packed_seeds"
  install -m 644 ../../../test/data/kernel-text.txt text
  touch -d 2000-01-01 text
  zip -qX deflated.zip text
  zip -qX0 stored.zip text
  tar -cf text.tar --blocking-factor 1 text
  for compressor in bzip2 gzip lz4 xz zstd; do
    for file in text text.tar; do "$compressor" -c <$file >"$file.$compressor"; done
  done
)

build_fuzzers() {
  local targets=("${fuzzers[@]/#///test/fuzz:}")
  if [[ $length == short ]]; then
    tools/instrumented-bazel.sh build "${targets[@]}"
  else
    # Another compiler would make the usual output base start again.
    bazel "--output_base=$PWD/out/fuzz/bazel" --max_idle_secs=60 build --config=fuzz \
      --symlink_prefix=out/fuzz/bazel- "${targets[@]}"
  fi
}

run_fuzzer() {
  local name=$1 seeds flags=("-max_total_time=$length")
  case $name in
    text_reader) seeds=("$text_seeds") ;;
    unpacker) seeds=("$packed_seeds") ;;
    trace_reader) seeds=("$trace_seeds") ;;
    trace_report) seeds=("$trace_seeds" "$corpora/trace_reader") ;;
    *) seeds=("$format_seeds") ;;
  esac
  if [[ $length == short ]]; then
    # Rereading the corpus depends on the clock, and the values in comparisons include addresses.
    # The entropic schedule costs more than it gains in so few runs.
    flags=(-seed=1 "-runs=${short_runs[$name]}" -reload=0 -use_cmp=0 -entropic=0)
    flags+=(-verbosity=0 -print_funcs=0 -print_final_stats=1)
  fi
  echo "Fuzzing $name"
  mkdir -p "$corpora/$name" "${seeds[@]}"
  "$programs/test/fuzz/$name" "${flags[@]}" -timeout=10 -max_len=32768 \
    "-artifact_prefix=out/fuzz/$name-" "$corpora/$name" "${seeds[@]}"
}

length=${1:?give a number of seconds, or "short"}
shift
fuzzers=("$@")
((${#fuzzers[@]})) || fuzzers=("${all_fuzzers[@]}")

corpora=out/fuzz programs=out/fuzz/bazel-bin
if [[ $length == short ]]; then
  corpora=out/fuzz/short programs=out/instrumented/bazel-bin
  rm -rf "$corpora"
fi

tools/install-packages.sh build test fuzz
write_seeds
build_fuzzers
# Side by side, in two lanes that take about as long in a short run.
of_traces=() others=()
for fuzzer in "${fuzzers[@]}"; do
  if [[ $fuzzer == trace_* ]]; then of_traces+=("$fuzzer"); else others+=("$fuzzer"); fi
done
(for fuzzer in "${of_traces[@]}"; do run_fuzzer "$fuzzer"; done) &
lane=$!
trap wait EXIT
for fuzzer in "${others[@]}"; do run_fuzzer "$fuzzer"; done
wait $lane
