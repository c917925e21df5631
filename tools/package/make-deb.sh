#!/usr/bin/env bash
# Packs WORK/root as a Debian package, with the services, and prints its path.
# Usage: tools/package/make-deb.sh ARCHITECTURE VERSION WORK
set -euo pipefail
architecture=$1 version=$2 root=$3/root
debian_architecture=${architecture/x86_64/amd64}

tools/package/add-services.sh "$root" lib/systemd/system
install -D tools/package/postinst.sh "$root/DEBIAN/postinst"
install -D tools/package/prerm.sh "$root/DEBIAN/prerm"
printf '%s\n' /etc/default/{tracerd,tracerd-history} >"$root/DEBIAN/conffiles"
cat >"$root/DEBIAN/control" <<END
Package: tracerd
Version: $version
Architecture: $debian_architecture
Maintainer: The tracerd project
Installed-Size: $(du -sk --apparent-size --exclude=DEBIAN "$root" | cut -f 1)
Depends: passwd
Section: devel
Priority: optional
Description: $(sed '2,$s/^/ /' tools/package/description.txt)
END

package=out/$architecture/tracerd_${version}_$debian_architecture.deb
# Debian 11 cannot unpack zstd, and xz's higher levels take several times as long.
dpkg-deb --root-owner-group -Zxz -z1 --build "$root" "$package" >&2
echo "$package"
