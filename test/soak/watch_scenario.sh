# shellcheck shell=dash
# Keeps a history of a made server for $FILES files of $FILE_MINUTES, and writes `samples`. Each line
# is: the file's number, a name, anonymous KiB and descriptors.

set +x
# shellcheck source=test/bench/watched_server.sh
. /watched_server.sh
samples=$PWD/samples

# It fails if one has ended.
sample() {
  local process memory
  for process in $ours; do
    memory=$(awk '/^RssAnon/ { print $2 }' "/proc/${process#*:}/status")
    echo "$1 ${process%:*} ${memory:?$process has ended} $(find "/proc/${process#*:}/fd" -mindepth 1 | wc -l)"
  done >>"$samples"
}

# A guest's own files are shared memory, and their growth would have pages sampled.
mount -t ext4 /dev/vdb /mnt
cd /mnt || exit
start_watched_server "$CGROUPS"
began=$(date +%s)
for file in $(seq "$FILES"); do
  while [ $(($(date +%s) - began)) -lt $((file * FILE_MINUTES * 60)) ]; do
    sample "$file"
    sleep 5
  done
done
end_watched_server
cat watch.log
