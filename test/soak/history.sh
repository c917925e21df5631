#!/usr/bin/env bash
# Keeps a history of a made server, and fails if the anonymous memory or the descriptors of any of our
# processes grow. It needs root.
# Usage: test/soak/history.sh [MINUTES]
# PROGRAMS names a directory with tracerd, tracerq and made_server, in place of this build's.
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
if [[ ${2:-} != inside ]]; then
  [[ -n ${PROGRAMS:-} ]] || bazel build //daemon:tracerd //analysis:tracerq //test/bench:made_server
  exec unshare --mount test/soak/history.sh "$minutes" inside
fi
[[ -e /sys/kernel/tracing/events ]] || mount -t tracefs none /sys/kernel/tracing
work=$(mktemp -d)
if [[ -n ${PROGRAMS:-} ]]; then
  cp "$PROGRAMS"/{tracerd,tracerq,made_server} "$work"
else
  cp bazel-bin/{daemon/tracerd,analysis/tracerq,test/bench/made_server} "$work"
fi
# shellcheck source=test/bench/watched_server.sh
. test/bench/watched_server.sh
PATH=$work:$PATH
cd "$work"

# Each line is: the file's number, a name, anonymous KiB and descriptors. It fails if one has ended.
sample() {
  local process memory descriptors
  for process in $ours; do
    memory=$(awk '/^RssAnon/ { print $2 }' "/proc/${process#*:}/status")
    descriptors=("/proc/${process#*:}"/fd/*)
    echo "$1 ${process%:*} ${memory:?$process has ended} ${#descriptors[@]}"
  done >>samples
}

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

echo "Its files are in $work, and stay there if it fails."
start_watched_server ''
began=$SECONDS
for ((file = 1; file <= files; ++file)); do
  while ((SECONDS - began < file * FILE_MINUTES * 60)); do
    sample "$file"
    sleep 5
  done
  echo -n "File $file/$files, least KiB, least and most descriptors:"
  for process in $ours; do echo -n "  ${process%:*} $(usage_of "${process%:*}" "$file" "$file")"; done
  echo
done
end_watched_server
cat watch.log

# In a long run, two files at each end keep one busy stretch from deciding.
more=$((files >= WARM_FILES + 4 ? 1 : 0))
status=0
for process in $ours; do
  name=${process%:*}
  # The probes hold a few more descriptors for as long as they sample pages.
  read -r first_memory _ first_descriptors < <(usage_of "$name" $((WARM_FILES + 1)) $((WARM_FILES + 1 + more)))
  read -r memory descriptors _ < <(usage_of "$name" $((files - more)) "$files")
  echo "$name: from $first_memory to $memory KiB, and from $first_descriptors to $descriptors descriptors"
  if ((memory > first_memory + SLACK_KB || descriptors > first_descriptors)); then
    echo "$name: it grew" >&2
    status=1
  fi
done
((status != 0)) || rm -rf "$work"
exit $status
