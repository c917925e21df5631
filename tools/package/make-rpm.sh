#!/usr/bin/env bash
# Packs WORK/root as an RPM package, with the services, and prints its path.
# Usage: tools/package/make-rpm.sh ARCHITECTURE VERSION WORK
set -euo pipefail
architecture=$1 version=$2 work=$3
rpm_architecture=${architecture/arm64/aarch64}

tools/package/add-services.sh "$work/root" usr/lib/systemd/system
rpmbuild --quiet -bb --target "$rpm_architecture" --buildroot "$work/root" --define "_topdir $work" \
  --define "_dbpath $work/database" --define "_sourcedir $PWD/tools/package" \
  --define "tracerd_version $version" tools/package/tracerd.spec >&2
name=tracerd-$version-1.$rpm_architecture.rpm
mv "$work/RPMS/$rpm_architecture/$name" "out/$architecture"
echo "out/$architecture/$name"
