# shellcheck shell=bash
# An emulated machine that runs one of Debian's kernels, for the scripts that boot a guest.
# They source this from the top of the repository, and call choose_guest first.

PATH=$PATH:/sbin

# Sets what the other functions need, and $cache. Fails if there is no such guest.
# shellcheck disable=SC2034
choose_guest() {
  local x86=(qemu-system-x86_64 -M pc -cpu "${GUEST_X86_CPU:-qemu64}")
  # With a thread for each CPU, QEMU 7.2 runs stale code as the kernel patches its tracepoints.
  threads=single compiler=g++ suites=
  case $1 in
    x86_64-5.10)
      debian=amd64 flavour=amd64 console=ttyS0 qemu=("${x86[@]}") suites="bullseye bullseye-security"
      make=(ARCH=x86 CC=gcc) ;;
    x86_64-6.1) debian=amd64 flavour=amd64 console=ttyS0 qemu=("${x86[@]}") make=(ARCH=x86) ;;
    x86_64-6.12) debian=amd64 flavour=6.12-amd64 console=ttyS0 qemu=("${x86[@]}") make=(ARCH=x86) ;;
    x86_64-newest)
      debian=amd64 flavour=amd64 console=ttyS0 qemu=("${x86[@]}") suites=trixie-backports make=(ARCH=x86) ;;
    arm64-6.12)
      debian=arm64 flavour=6.12-arm64-16k console=ttyAMA0 compiler=aarch64-linux-gnu-g++
      qemu=(qemu-system-aarch64 -M virt -cpu neoverse-n1)
      make=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-) ;;
    arm-6.1)
      debian=armhf flavour=armmp console=ttyAMA0 compiler=arm-linux-gnueabihf-g++
      qemu=(qemu-system-arm -M "virt,highmem=off" -cpu cortex-a15)
      # In one thread, a CPU of this kernel's that spins starves the other.
      threads=multi
      make=(ARCH=arm CROSS_COMPILE=arm-linux-gnueabihf-) ;;
    *) return 1 ;;
  esac
  cache=${TRACERD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tracerd}/guest-$1
}

# Unpacks the kernel and BusyBox into $cache, and sets $release, $kernel and $drivers_root.
unpack_kernel() {
  local image
  image=$(DEBIAN_SUITES=$suites tools/debian-unpack.sh "$debian" "$cache" "linux-image-$flavour+")
  release=${image#linux-image-}
  kernel=$cache/boot/vmlinuz-$release drivers_root=$cache
  # In newer releases, that package only names those that have the files.
  if [[ ! -e $kernel ]]; then
    DEBIAN_SUITES=$suites tools/debian-unpack.sh "$debian" "$cache" linux-{binary,modules}-"$release" >/dev/null
    kernel=$cache/usr/lib/modules/$release/vmlinuz drivers_root=$cache/usr
  fi
  tools/debian-unpack.sh "$debian" "$cache" busybox-static >/dev/null
}

# Leaves the test modules in $cache/modules-$release.
build_modules() {
  DEBIAN_SUITES=$suites test/guest/module/build.sh "$debian" "$flavour" "$cache" "$release" "$cache/modules-$release" "${make[@]}"
}

# Adds BusyBox and Debian's drivers to the directory, and prints it as an initramfs. The drivers go
# in /modules, and /drivers lists them in the order that they must be loaded in.
pack_initramfs() {
  local root=$1 driver
  mkdir -p "$root"/{bin,modules}
  cp "$cache/bin/busybox" "$root/bin"
  [[ -e $drivers_root/lib/modules/$release/modules.dep ]] || depmod -b "$drivers_root" "$release"
  # One that is not found is built in. A guest that truly lacks one fails when it needs it.
  { modprobe -q -d "$drivers_root" -S "$release" --show-depends -a virtio_pci virtio_blk loop crc32c_generic ext4 \
    zram lzo_rle overlay || true; } |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r driver; do
    xz -dcf "$driver" >"$root/modules/$(basename "${driver%.xz}")"
    basename "${driver%.xz}" >>"$root/drivers"
  done
  (cd "$root" && find . | cpio --quiet -o -H newc -R 0:0)
}

# Returns when the guest reboots, and fails after $GUEST_SECONDS. The disks are /dev/vda and so on.
# With GUEST_COUNTS_INSTRUCTIONS, each instruction takes a nanosecond of its time.
# GUEST_ARGUMENTS replaces the kernel's `nokaslr`. With GUEST_REBOOTS, it returns at a power-off.
# Usage: run_guest INITRAMFS CONSOLE_LOG DISK...
run_guest() {
  local initramfs=$1 console_log=$2 disk drives=()
  for disk in "${@:3}"; do drives+=(-drive "file=$disk,format=raw,if=virtio"); done
  local reboots=(-no-reboot)
  [[ -z ${GUEST_REBOOTS:-} ]] || reboots=()
  echo "Booting Linux $release" >&2
  timeout --foreground -k 10 "${GUEST_SECONDS:-1500}" "${qemu[@]}" -accel "tcg,thread=$threads" -smp "${GUEST_CPUS:-2}" \
    ${GUEST_COUNTS_INSTRUCTIONS:+-icount shift=0,sleep=off} \
    -m "${GUEST_MEBIBYTES:-768}" -nic none -display none "${reboots[@]}" -serial "file:$console_log" "${drives[@]}" \
    -kernel "$kernel" -initrd "$initramfs" \
    -append "console=$console panic=-1 quiet ${GUEST_ARGUMENTS:-nokaslr} no_hash_pointers" </dev/null
}
