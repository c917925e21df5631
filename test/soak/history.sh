#!/usr/bin/env bash
# Keeps a history of a made server, and fails if the anonymous memory or the descriptors of any of our
# processes grow. It runs in a guest, since they rightly follow whatever else their machine does.
# Usage: test/soak/history.sh [MINUTES]
set -euo pipefail
cd "$(dirname "$0")/../.."
minutes=${1:-60}

# The watch's memory is a sawtooth, since it drops each file's model five minutes on. So only the
# least figures of whole files are compared.
FILE_MINUTES=5
# The first file also has the start, and the second fills the caches.
WARM_FILES=2
# The allocator keeps a little.
SLACK_KB=512

files=$((minutes / FILE_MINUTES))
if ((files < WARM_FILES + 2)); then
  echo "Usage: $0 [MINUTES], which are at least $(((WARM_FILES + 2) * FILE_MINUTES))" >&2
  exit 2
fi

tools/install-packages.sh build test
bazel build //daemon:tracerd //analysis:tracerq //test/bench:made_server
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
install -D -t "$work/bin" bazel-bin/{daemon/tracerd,analysis/tracerq,test/bench/made_server}
results=$PWD/out/soak-history
rm -rf "$results"
mkdir -p "$results"
# shellcheck source=test/bench/watched_guest.sh
. test/bench/watched_guest.sh
PATH=$work/bin:$PATH GUEST_SECONDS=$((minutes * 60 + 1200)) \
  run_in_watched_guest test/soak/watch_scenario.sh "$work" "$results" "FILES=$files FILE_MINUTES=$FILE_MINUTES"
cd "$results/watch_scenario"
grep -v '^+' log
[[ $(<status) == 0 ]]
ours=$(cut -d ' ' -f 2 samples | sort -u)

# Prints the least memory, and the least and the most descriptors.
# Usage: usage_of NAME FIRST_FILE LAST_FILE
usage_of() {
  awk -v name="$1" -v first="$2" -v last="$3" '$2 == name && $1 >= first && $1 <= last {
      if (!memory || $3 < memory) memory = $3
      if (!least || $4 < least) least = $4
      if ($4 > most) most = $4
    }
    END { print memory, least, most }' samples
}

for ((file = 1; file <= files; ++file)); do
  echo -n "File $file/$files, least KiB, least and most descriptors:"
  for name in $ours; do echo -n "  $name $(usage_of "$name" "$file" "$file")"; done
  echo
done

# In a long run, two files at each end keep one busy stretch from deciding.
more=$((files >= WARM_FILES + 4 ? 1 : 0))
status=0
for name in $ours; do
  # The probes hold a few more descriptors for as long as they sample pages.
  read -r first_memory _ first_descriptors < <(usage_of "$name" $((WARM_FILES + 1)) $((WARM_FILES + 1 + more)))
  read -r memory descriptors _ < <(usage_of "$name" $((files - more)) "$files")
  echo "$name: from $first_memory to $memory KiB, and from $first_descriptors to $descriptors descriptors"
  if ((memory > first_memory + SLACK_KB || descriptors > first_descriptors)); then
    echo "$name: it grew" >&2
    status=1
  fi
done
exit $status
