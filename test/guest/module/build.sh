#!/usr/bin/env bash
# Builds the test modules against unpacked kernel headers.
# Usage: build.sh ROOT RELEASE OUTPUT_DIRECTORY MAKE_ARGUMENT...
set -euo pipefail

source=$(dirname "$(realpath "$0")")
root=$1 release=$2 output=$3
shift 3

headers=$root/usr/src/linux-headers-$release
common=$(sed -n 's|^include /usr/src/\(.*\)/Makefile|\1|p' "$headers/Makefile")
kbuild=$(basename "$(dirname "$(readlink "$headers/scripts")")")
# Kbuild's own programs run here, so they are this machine's.
"$source/../../../tools/debian-unpack.sh" "$(dpkg --print-architecture)" "$root" "$kbuild" >/dev/null

mkdir -p "$output"
cp -u "$source"/{Kbuild,events.h,t_leak.c,t_printk.c} "$output"
for object in $(sed -n 's/^obj-m := //p' "$source/Kbuild" | xargs); do
  cp -u "$source/group.c" "$output/${object%.o}.c"
done
make -s -j "$(nproc)" -C "$headers" -f "$root/usr/src/$common/Makefile" "M=$output" \
  CONFIG_DEBUG_INFO_BTF_MODULES= CONFIG_DEBUG_INFO= "$@" modules
