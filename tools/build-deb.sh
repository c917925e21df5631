#!/usr/bin/env bash
# Builds the Debian package into out/, and prints its path.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

tools/install-packages.sh build deb
bazel build //daemon:tracerd //analysis:tracerq

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
put() { install -D -m 644 "$1" "$root/$2"; }

# The options come from --help, so the two cannot differ.
manual_of() {
  local program=$root/usr/bin/$1 subcommand
  sed '/^\.\\" HELP/,$d' "tools/deb/$1.1"
  echo .SH OPTIONS
  "$program" --help | tail -n +2 | awk -f tools/deb/help_to_roff.awk
  for subcommand in $("$program" --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]\+\).*/\1/p'); do
    echo ".SS $1 $subcommand"
    "$program" "$subcommand" --help | grep -v -e --help | awk -f tools/deb/help_to_roff.awk
  done
  sed '1,/^\.\\" HELP/d' "tools/deb/$1.1"
}

install -D -s -t "$root/usr/bin" bazel-bin/daemon/tracerd bazel-bin/analysis/tracerq
for program in tracerd tracerq; do
  manual_of $program | gzip -9n >"$work/manual"
  put "$work/manual" usr/share/man/man1/$program.1.gz
  put tools/deb/completion.sh usr/share/bash-completion/completions/$program
done
for file in config/*.pbtxt config/alerts.yml; do put "$file" "usr/share/tracerd/${file#config/}"; done
for page in CHANGELOG.md NOTICE README.md docs/*.{md,png}; do put "$page" "usr/share/doc/tracerd/$page"; done
# Their code is inside the binaries.
for package in libbpf-dev libbz2-dev libcli11-dev libdw-dev libelf-dev libevent-dev libfmt-dev \
  libiberty-dev libjs-dygraphs liblzma-dev libprotobuf-dev libzstd-dev nlohmann-json3-dev zlib1g-dev; do
  notice=/usr/share/doc/$package/copyright
  [[ ! -e $notice ]] || put $notice usr/share/doc/tracerd/third-party/$package
done
external=$(bazel info output_base)/external
for package in d3 d3_flame_graph; do put "$external/$package/LICENSE" usr/share/doc/tracerd/third-party/$package; done
for unit in tracerd tracerd-history; do put daemon/init/$unit.service lib/systemd/system/$unit.service; done
put tools/deb/default etc/default/tracerd
put tools/deb/history-default etc/default/tracerd-history

install -D tools/deb/postinst.sh "$root/DEBIAN/postinst"
install -D tools/deb/prerm.sh "$root/DEBIAN/prerm"
printf '%s\n' /etc/default/{tracerd,tracerd-history} >"$root/DEBIAN/conffiles"
# dpkg-shlibdeps insists on a source package's control file.
install -D /dev/null "$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps -O root/usr/bin/*)
version=$("$root/usr/bin/tracerd" --version)
cat >"$root/DEBIAN/control" <<END
Package: tracerd
Version: ${version#* }
Architecture: $(dpkg --print-architecture)
Maintainer: The tracerd project
Installed-Size: $(du -sk --apparent-size --exclude=DEBIAN "$root" | cut -f 1)
Depends: passwd, ${libraries#*=}
Section: devel
Priority: optional
Description: kernel tracer that writes Perfetto traces
 tracerd records the kernel's trace events. tracerq turns a trace into SQL
 tables and a report that says where the memory went. It also keeps a history
 of memory, OOM kills and leaks, with a live view and metrics for Prometheus.
END

mkdir -p out
package=out/tracerd_${version#* }_$(dpkg --print-architecture).deb
dpkg-deb --root-owner-group --build "$root" "$package" >&2
echo "$package"
