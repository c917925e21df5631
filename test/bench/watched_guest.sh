# shellcheck shell=bash
# Runs a scenario that uses watched_server.sh in a guest whose clock counts instructions. Unlike
# test/guest/boot.sh, it takes the host's own programs from the PATH, with their libraries.

# The scenario's files come back to RESULTS/NAME, and it finds the SETTINGS as variables.
# Usage: run_in_watched_guest SCENARIO_FILE SCRATCH_DIRECTORY RESULTS SETTINGS PROGRAM...
run_in_watched_guest() {
  local scenario=$1 scratch=$2 results=$3 root=$2/root program library
  # shellcheck source=test/guest/machine.sh
  . test/guest/machine.sh
  tools/install-packages.sh guest
  choose_guest x86_64-6.12
  unpack_kernel
  for program in $(command -v tracerd tracerq made_server "${@:5}"); do
    install -D "$program" "$root/bin/${program##*/}"
    for library in $(ldd "$program" | grep -o '/[^ ]*'); do install -D "$library" "$root/$library"; done
  done
  # For atop's process accounting.
  mkdir -p "$root/var/cache"
  cp test/guest/helpers.sh test/bench/watched_server.sh "$scenario" "$root"
  echo "$4" >>"$root/helpers.sh"
  install test/guest/init.sh "$root/init"
  basename "$scenario" .sh >"$root/wanted"
  pack_initramfs "$root" >"$scratch/initramfs"
  truncate -s 512M "$scratch/disk"
  mkfs.ext4 -q "$scratch/files" 512M >/dev/null
  GUEST_CPUS=1 GUEST_MEBIBYTES=2048 GUEST_COUNTS_INSTRUCTIONS=1 \
    run_guest "$scratch/initramfs" "$results/console.log" "$scratch/disk" "$scratch/files"
  tar -xf "$scratch/disk" -C "$results" --no-same-owner --touch
}
