#!/usr/bin/env bash
# Builds a static, stripped tracerd for a device, as out/ARCHITECTURE/tracerd.
# Usage: tools/build-static.sh x86_64|arm64|arm [MORE_TARGETS...]
set -euo pipefail
cd "$(dirname "$0")/.."

case ${1:-} in
  x86_64) tools/install-packages.sh build ;;
  arm64 | arm) tools/install-packages.sh build cross ;;
  *) echo "Usage: $0 x86_64|arm64|arm" >&2; exit 2 ;;
esac
architecture=$1
targets=(//daemon:tracerd "${@:2}")

# Its own links leave bazel-bin to this machine's binaries.
# The filter hides the linker's warnings about libevent's name lookups, which are never called.
bazel build "--config=$architecture" --symlink_prefix=out/bazel- '--output_filter=^$' "${targets[@]}"
for target in "${targets[@]}"; do
  path=${target#//}
  install -D "out/bazel-bin/${path/://}" "out/$architecture/${target#*:}"
done
