#!/usr/bin/env bash
# Builds the test modules for one of Debian's kernels. Its headers are unpacked into ROOT.
# Usage: build.sh ARCHITECTURE FLAVOUR ROOT RELEASE OUTPUT_DIRECTORY MAKE_ARGUMENT...
# DEBIAN_SUITES is as for tools/debian-unpack.sh.
set -euo pipefail

source=$(dirname "$(realpath "$0")")
tools=$source/../../../tools
architecture=$1 flavour=$2 root=$3 release=$4 output=$5
shift 5
arguments=(-s -j "$(nproc)" CONFIG_DEBUG_INFO_BTF_MODULES= CONFIG_DEBUG_INFO= "$@" modules)

build_with_own_tools() {
  local headers=$root/usr/src/linux-headers-$release common kbuild
  "$tools/debian-unpack.sh" "$architecture" "$root" "linux-headers-$flavour+" >/dev/null
  common=$(sed -n 's|^include /usr/src/\(.*\)/Makefile|\1|p' "$headers/Makefile")
  kbuild=$(basename "$(dirname "$(readlink "$headers/scripts")")")
  # Kbuild's own programs run here, so they are this machine's.
  "$tools/debian-unpack.sh" "$(dpkg --print-architecture)" "$root" "$kbuild" >/dev/null
  make -C "$headers" -f "$root/usr/src/$common/Makefile" "M=$output" "${arguments[@]}"
}

# A kernel from a later release takes that release's compiler and C library.
build_in_its_own_root() {
  local suite=${DEBIAN_SUITES%-backports} mirror
  [[ ! -e $output/built ]] || return 0
  "$tools/install-packages.sh" systemd-guest
  mirror=$("$tools/debian-mirror.sh" "$suite")
  mmdebstrap --quiet --variant=essential "--include=binutils,make,linux-headers-$release" \
    "--aptopt=APT::Default-Release \"$DEBIAN_SUITES\"" "--customize-hook=sync-in '$output' /mnt" \
    "--customize-hook=chroot \"\$1\" make -C /usr/src/linux-headers-$release M=/mnt ${arguments[*]}" \
    "--customize-hook=sync-out /mnt '$output'" \
    "$suite" /dev/null "deb $mirror $suite main" "deb $mirror $DEBIAN_SUITES main"
  touch "$output/built"
}

# By content, since checkouts of any age share the directory. Usage: update SOURCE_FILE NAME
update() {
  cmp -s "$source/$1" "$output/$2" || { rm -f "$output/built" && cp "$source/$1" "$output/$2"; }
}

mkdir -p "$output"
for name in Kbuild events.h t_leak.c t_printk.c; do update $name $name; done
for object in $(sed -n 's/^obj-m := //p' "$source/Kbuild" | xargs); do
  update group.c "${object%.o}.c"
done
if [[ ${DEBIAN_SUITES:-} == *-backports ]]; then build_in_its_own_root; else build_with_own_tools; fi
