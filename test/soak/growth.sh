# shellcheck shell=dash
# Watches a service for growth, on the host and in a guest.

children_of() { cat "/proc/$1"/task/*/children; }

# Prints anonymous KiB and descriptors, of the service, the probes and any unwinder together.
# Usage: usage_of SERVICE_PID
usage_of() {
  local probes process memory=0 descriptors=0
  probes=$(children_of "$1" | cut -d ' ' -f 1)
  for process in "$1" "$probes" $(children_of "$probes"); do
    memory=$((memory + $(awk '/^RssAnon/ { print $2 }' "/proc/$process/status")))
    descriptors=$((descriptors + $(find "/proc/$process/fd" -mindepth 1 | wc -l)))
  done
  echo "$memory $descriptors"
}

# Fails if the service is larger after ten runs of the command than after two.
# Usage: watch_for_growth SERVICE_PID COMMAND...
watch_for_growth() {
  local watched=$1 step usage memory descriptors first_memory first_descriptors
  shift
  for step in $(seq 10); do
    "$@"
    usage=$(usage_of "$watched")
    memory=${usage% *} descriptors=${usage#* }
    echo "$1 $step/10: $memory KiB, $descriptors descriptors"
    [ "$step" -gt 2 ] || first_memory=$memory first_descriptors=$descriptors
  done
  # Rotation holds the next file open for a moment, and the allocator keeps a little.
  if [ "$memory" -gt $((first_memory + 512)) ] || [ "$descriptors" -gt $((first_descriptors + 1)) ]; then
    echo "$1: it grew" >&2
    return 1
  fi
}
