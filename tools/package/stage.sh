#!/usr/bin/env bash
# Fills a root with what every kind of package has: the programs, the presets, the manual and the notices.
# HELP_DIRECTORY has the same programs in a build that runs on this machine.
# Usage: tools/package/stage.sh ARCHITECTURE HELP_DIRECTORY ROOT
set -euo pipefail
architecture=$1 help_directory=$2 root=$3

put() { install -D -m 644 "$1" "$root/$2"; }

# The options come from --help, so the two cannot differ.
manual_of() {
  local program=$help_directory/$1 subcommand
  sed '/^\.\\" HELP/,$d' "tools/package/$1.1"
  echo .SH OPTIONS
  "$program" --help | tail -n +2 | awk -f tools/package/help_to_roff.awk
  for subcommand in $("$program" --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]\+\).*/\1/p'); do
    echo ".SS $1 $subcommand"
    "$program" "$subcommand" --help | grep -v -e --help | awk -f tools/package/help_to_roff.awk
  done
  sed '1,/^\.\\" HELP/d' "tools/package/$1.1"
}

mkdir -p "$root/usr/share/man/man1"
for program in tracerd tracerq; do
  install -D -t "$root/usr/bin" "out/$architecture/$program"
  manual_of $program | gzip -9n >"$root/usr/share/man/man1/$program.1.gz"
  put tools/package/completion.sh usr/share/bash-completion/completions/$program
done
for file in config/*.pbtxt config/*.yml; do put "$file" "usr/share/tracerd/${file#config/}"; done
for page in CHANGELOG.md NOTICE README.md docs/*.{md,png}; do put "$page" "usr/share/doc/tracerd/$page"; done
tools/package/write-notices.sh "$architecture" "$root/usr/share/doc/tracerd/third-party"
