#!/usr/bin/env bash
# Installs, upgrades and removes the .rpm with rpm, on an overlay that leaves this machine as it was.
set -euo pipefail
# shellcheck source=test/packages/helpers.sh
. "$(dirname "$0")/helpers.sh"
package=$PROJECT/out/x86_64/tracerd-$VERSION-1.x86_64.rpm

mount --mkdir -t tmpfs none changes
mkdir changes/{upper,work}
mount --mkdir -t overlay none -o lowerdir=/,upperdir=changes/upper,workdir=changes/work root
mount --rbind /dev root/dev
mount -t tmpfs none root/tmp
rpm() { command rpm --root "$PWD/root" --dbpath /var/lib/rpm "$@"; }

# The scripts see a systemd, which only notes what it is asked.
mkdir -p root/run/systemd/system
printf '#!/bin/sh\necho "$*" >>/tmp/systemctl.log\n' | install /dev/stdin root/usr/bin/systemctl

# Debian's rpm knows of no installed files, and so of none that the package requires.
for file in $(rpm --query --requires --package "$package" | grep -v '^rpmlib('); do [[ -x $file ]]; done
rpm --install --nodeps "$package"
rpm --verify --nodeps tracerd
has_accounts root
[[ -s root/usr/lib/systemd/system/tracerd-history.service ]]
record_and_report root

# An upgrade keeps the settings, and restarts the services without disabling them.
echo TRACERD_OPTIONS=mine >>root/etc/default/tracerd
rm root/tmp/systemctl.log
rpm --reinstall --nodeps "$package"
grep -q mine root/etc/default/tracerd
grep -q try-restart root/tmp/systemctl.log
fails grep disable root/tmp/systemctl.log

rpm --erase tracerd
grep -q disable root/tmp/systemctl.log
[[ ! -e root/usr/bin/tracerq && ! -e root/usr/share/doc/tracerd ]]
