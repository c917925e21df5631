# shellcheck shell=dash
# Rotation while processes come and go, and leave files behind for a while as a build's do.
# test/soak/churn.sh writes /minutes and /flags.

set +x
# shellcheck source=test/soak/growth.sh
. /growth.sh

processes=0
churn() {
  local end=$(($(date +%s) + $(cat /minutes) * 6))
  while [ "$(date +%s)" -lt $end ]; do
    workload hold 2 50
    head -c 1048576 /dev/zero >/dev/shm/object-$((processes % 100))
    processes=$((processes + 3))
  done
}

# shellcheck disable=SC2046
start churn -c /config/mem.pbtxt --rotate-time 20s --keep 3 $(cat /flags)
watch_for_growth "$(cat /tmp/churn.pid)" churn
stop churn
rm /dev/shm/object-*
echo "$processes processes came and went"
