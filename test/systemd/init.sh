#!/bin/busybox sh
# shellcheck shell=dash
# The guest's initramfs: mounts the Debian root, adds the test's files and hands over to systemd.
set -e

/bin/busybox --install -s /bin
mkdir -p /dev /debian
mount -t devtmpfs dev /dev
# A driver for a feature that the emulated CPU lacks does not load, and is not needed.
while read -r driver; do insmod "/modules/$driver" || true; done </drivers
mount -t ext4 /dev/vda /debian
cp -a /extra/. /debian
mkdir -p /debian/etc/systemd/system/multi-user.target.wants
ln -sf ../checks.service /debian/etc/systemd/system/multi-user.target.wants
# There is no udev, so a login prompt would hold up the boot while it waits for its terminal.
ln -sf /dev/null /debian/etc/systemd/system/getty.target
# apt's daily jobs could hold its lock when a check needs it.
ln -sf /dev/null /debian/etc/systemd/system/timers.target
# The check that needs it starts it.
rm -f /debian/etc/systemd/system/multi-user.target.wants/containerd.service
exec switch_root /debian /sbin/init
