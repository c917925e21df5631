#!/usr/bin/env bash
# Installs what is missing, builds, records two kinds of loss with config/mem.pbtxt and reports on
# them: a leaking heap, and a memfd that is in no process's RSS.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install-packages.sh build
bazel build //daemon:tracerd //analysis:tracerq //test:hog //test:workload
mkdir -p out
record=(bazel-bin/daemon/tracerd --config config/mem.pbtxt -o out/demo.pftrace)

# A mount of our own ends with the recording.
with_tracefs() {
  if [[ -e /sys/kernel/tracing/events ]]; then
    "$@"
  else
    unshare --mount sh -c 'mount -t tracefs nodev /sys/kernel/tracing && exec "$@"' sh "$@"
  fi
}

if with_tracefs test -w /sys/kernel/tracing/tracing_on 2>/dev/null; then
  echo "Recording for 40 seconds: a shorter time would not prove a leak." >&2
  (sleep 10 && cd out && exec -a frame_cache ../bazel-bin/test/hog memfd 150) &
  trap 'kill $!; rm -f out/taken' EXIT
  with_tracefs "${record[@]}" -t 40s -- bazel-bin/test/workload leak 512 100 1000
else
  echo "No access to tracefs, which takes root. Replaying a dump of Linux 6.12 instead." >&2
  "${record[@]}" --tracefs kernel_formats/x86_64-6.12
fi
echo
bazel-bin/analysis/tracerq report out/demo.pftrace -o out/demo.html
