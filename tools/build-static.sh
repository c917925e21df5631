#!/usr/bin/env bash
# Builds static, stripped programs into out/ARCHITECTURE/: tracerd, and beside it tracerq or else
# the targets that are named. 32-bit ARM has no tracerq, which maps whole traces into memory.
# Usage: tools/build-static.sh x86_64|arm64|arm [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/.."

case ${1:-} in
  x86_64) tools/install-packages.sh build ;;
  arm64 | arm) tools/install-packages.sh build cross ;;
  *) echo "Usage: $0 x86_64|arm64|arm [TARGET...]" >&2; exit 2 ;;
esac
architecture=$1
targets=(//daemon:tracerd "${@:2}")
[[ $# -gt 1 || $architecture == arm ]] || targets+=(//analysis:tracerq)

# Its own links leave bazel-bin to this machine's binaries.
# The filter hides the linker's warnings about libevent's name lookups, which are never called, and
# about libedit's, which are kept to /etc/passwd.
bazel build "--config=$architecture" --symlink_prefix=out/bazel- '--output_filter=^$' "${targets[@]}"
for target in "${targets[@]}"; do
  path=${target#//}
  install -D "out/bazel-bin/${path/://}" "out/$architecture/${target#*:}"
done
