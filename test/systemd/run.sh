#!/usr/bin/env bash
# Tests the Debian package and its unit under systemd as PID 1, in a guest. It boots a small Debian,
# installs the package with apt, and runs the files in checks/: all of them, or those named.
# Each one's log, journal and traces come back to out/systemd/CHECK/.
#
# The check `crash` needs other boot arguments, so it runs only when it is named alone.
# To add a check, add a file to checks/. helpers.sh says what it can rely on.
#
# It needs an x86-64 host. The first run makes the Debian root, as root or in a user namespace.
# Usage: test/systemd/run.sh [CHECK...]
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=test/guest/machine.sh
. test/guest/machine.sh

results=out/systemd
GUEST_SECONDS=2400

# Prints the path of a disk image of Debian with systemd, apt, containerd and the package's dependencies.
# It has little else, so a dependency that the package does not declare is likely to be missed.
debian_root() {
  local packages image
  packages=systemd-sysv,containerd,$(dpkg-deb --field "$1" Depends | sed 's/([^)]*)//g; s/ //g')
  image=$cache/debian-$(cksum <<<"$packages" | cut -d ' ' -f 1).ext2
  if [[ ! -e $image ]]; then
    echo "Making a Debian root with $packages" >&2
    mmdebstrap --quiet --variant=apt "--include=$packages" --format=ext2 bookworm "$image.$$" >&2 ||
      return
    mv "$image.$$" "$image"
  fi
  echo "$image"
}

checks=("$@")
((${#checks[@]})) || mapfile -t checks < <(basename -s .sh test/systemd/checks/*.sh | grep -vx crash)
# shellcheck disable=SC2016
[[ ${checks[*]} != crash ]] ||
  GUEST_REBOOTS=1 GUEST_ARGUMENTS='memmap=16M$0x20000000 trace_instance=tracerd^traceoff@0x20000000:16M'
for check in "${checks[@]}"; do
  [[ -f test/systemd/checks/$check.sh ]] || { echo "test/systemd/checks has no $check.sh" >&2; exit 2; }
done

tools/install-packages.sh guest systemd-guest
package=$(tools/build-deb.sh)
bazel build //test:workload
choose_guest x86_64-6.12
unpack_kernel
image=$(debian_root "$package")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$image" "$work/root-disk"
resize2fs -f "$work/root-disk" 2G >/dev/null 2>&1
# Without a journal, a hard reset could leave the file system itself damaged.
# containerd wants files' types in directories, which e2fsck then fills in.
tune2fs -j -O filetype "$work/root-disk" >/dev/null
e2fsck -fy "$work/root-disk" >/dev/null 2>&1 || (($? == 1))
truncate -s 512M "$work/results-disk"

# The initramfs copies /extra over the Debian root.
extra=$work/initramfs/extra
install -D test/systemd/init.sh "$work/initramfs/init"
install -D -t "$extra/usr/local/bin" bazel-bin/test/workload
install -D -m 644 -t "$extra/etc/systemd/system" test/systemd/checks.service
install -D -t "$extra/test" test/systemd/{run_checks,helpers}.sh test/shell_helpers.sh
cp -r test/systemd/checks "$extra/test"
cp test/guest/helpers.sh "$extra/test/guest_helpers.sh"
cp "$package" "$extra/test/tracerd.deb"
[[ " ${checks[*]} " != *' kubernetes '* ]] || test/systemd/prepare_node.sh "$extra/test/node" "$cache"
printf '%s\n' "${checks[@]}" >"$extra/test/wanted"
chmod -R u=rwX,go=rX "$extra"
pack_initramfs "$work/initramfs" >"$work/initramfs.cpio"

rm -rf "$results"
mkdir -p "$results"
boot=0
until [[ -e $results/finished ]]; do
  boot=$((boot + 1))
  console_log=$results/console-$boot.log
  run_guest "$work/initramfs.cpio" "$console_log" "$work/root-disk" "$work/results-disk"
  tar -xf "$work/results-disk" -C "$results" --no-same-owner
  if [[ ! -e $results/boot-$boot-ended ]]; then
    tail -n 30 "$console_log" >&2
    echo "The guest did not finish: see $console_log" >&2
    exit 1
  fi
done

failed=0
for check in "${checks[@]}"; do
  if [[ $(<"$results/$check/status") == 0 ]]; then
    echo "passed: $check"
  else
    echo "FAILED: $check. The end of $results/$check/log:"
    tail -n 12 "$results/$check/log" | sed 's/^/    /'
    failed=1
  fi
done
exit $failed
