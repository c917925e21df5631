#!/usr/bin/env bash
# Boots one of Debian's kernels under QEMU with tracerd in its initramfs, runs scenarios and brings
# their files back to out/guests/GUEST/SCENARIO/.
# Usage: test/guest/boot.sh GUEST [SCENARIO...]
set -euo pipefail
cd "$(dirname "$0")/../.."

guest=${1:-}
# With a thread for each CPU, QEMU 7.2 runs stale code as the kernel patches its tracepoints.
threads=single
x86=(qemu-system-x86_64 -M pc -cpu qemu64)
case $guest in
  x86_64-6.1) debian=amd64 flavour=amd64 console=ttyS0 qemu=("${x86[@]}") make=(ARCH=x86) ;;
  x86_64-6.12) debian=amd64 flavour=6.12-amd64 console=ttyS0 qemu=("${x86[@]}") make=(ARCH=x86) ;;
  arm64-6.12)
    debian=arm64 flavour=6.12-arm64-16k console=ttyAMA0
    qemu=(qemu-system-aarch64 -M virt -cpu neoverse-n1)
    make=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-) ;;
  arm-6.1)
    debian=armhf flavour=armmp console=ttyAMA0
    qemu=(qemu-system-arm -M "virt,highmem=off" -cpu cortex-a15)
    # In one thread, a CPU of this kernel's that spins starves the other.
    threads=multi
    make=(ARCH=arm CROSS_COMPILE=arm-linux-gnueabihf-) ;;
  *) echo "Usage: $0 x86_64-6.1|x86_64-6.12|arm64-6.12|arm-6.1 [SCENARIO...]" >&2; exit 2 ;;
esac
shift
architecture=${guest%%-*}
cache=${TRACERD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tracerd}/guest-$guest
results=$PWD/out/guests/$guest

tools/install-packages.sh guest
[[ $architecture == x86_64 ]] || tools/install-packages.sh cross
tools/build-static.sh "$architecture" //test:workload

image=$(tools/debian-unpack.sh "$debian" "$cache" "linux-image-$flavour+")
release=${image#linux-image-}
tools/debian-unpack.sh "$debian" "$cache" busybox-static "linux-headers-$flavour+" >/dev/null
test/guest/module/build.sh "$cache" "$release" "$cache/modules-$release" "${make[@]}"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/root/{bin,modules,config}
cp "$cache/bin/busybox" "out/$architecture"/{tracerd,workload} "$work/root/bin"
cp config/*.pbtxt "$work/root/config"
cp "$cache/modules-$release"/*.ko "$work/root/modules"
cp -r test/guest/{scenarios,helpers.sh} "$work/root"
install test/guest/init.sh "$work/root/init"
echo "$@" >"$work/root/wanted"

# Debian's drivers, in the order that they must be loaded in.
PATH=$PATH:/sbin
[[ -e $cache/lib/modules/$release/modules.dep ]] || depmod -b "$cache" "$release"
modprobe -d "$cache" -S "$release" --show-depends -a virtio_pci virtio_blk loop crc32c_generic ext4 |
  awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r driver; do
  xz -dcf "$driver" >"$work/root/modules/$(basename "${driver%.xz}")"
  basename "${driver%.xz}" >>"$work/root/drivers"
done
mkfs.ext4 -q "$work/root/ext4.img" 4M >/dev/null
(cd "$work/root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initramfs"
truncate -s 512M "$work/disk"

rm -rf "$results"
mkdir -p "$results"
echo "Booting Linux $release" >&2
timeout -k 10 900 "${qemu[@]}" -accel tcg,thread=$threads -smp 2 -m 768 -nic none \
  -display none -no-reboot \
  -serial "file:$results/console.log" -drive "file=$work/disk,format=raw,if=virtio" \
  -kernel "$cache/boot/vmlinuz-$release" -initrd "$work/initramfs" \
  -append "console=$console panic=-1 quiet nokaslr no_hash_pointers" </dev/null
tar -xf "$work/disk" -C "$results" --no-same-owner
if [[ ! -e $results/finished ]]; then
  tail -n 30 "$results/console.log" >&2
  echo "The $guest guest did not finish: see $results/console.log" >&2
  exit 1
fi
grep -a '^scenario' "$results/console.log" >&2
