#!/usr/bin/env bash
# Uses the static programs in a root that has nothing else but /proc, /sys and /tmp. Each part is
# about something that a library would like to find on the machine.
set -euo pipefail
# shellcheck source=test/packages/helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=test/terminal_helpers.sh
. "$PROJECT/test/terminal_helpers.sh"

mkdir -p root/tmp bin
cp "$PROJECT"/out/x86_64/{tracerd,tracerq} root
mount_kernel_files root
for program in tracerd tracerq; do
  echo -e "#!/bin/sh\nexec timeout --foreground 120 chroot $PWD/root /$program \"\$@\"" | install /dev/stdin bin/$program
done
PATH=$PWD/bin:$PATH
export LANG=en_US.UTF-8 HOME=/tmp
unset TMPDIR LC_ALL
has() { grep -e "$1" >/dev/null; }

# The present, and a recording with stacks. No library is even looked for.
tracerq now | has 'Largest holders'
g++ -std=c++20 -O2 -g -static -o root/tmp/billing "$PROJECT/test/stacks/billing.cc"
tracerd -q memory --heap -o /tmp/heap -- /tmp/billing malloc 40
COLUMNS=10000 tracerq report --all /tmp/heap --process billing -o /tmp/heap.html | has 'SaveInvoice (billing.cc'
has flamegraph <root/tmp/heap.html
strip --strip-debug root/tmp/billing
strace -f -qq -o calls -e trace=openat tracerd -q memory --heap -o /tmp/stripped -- /tmp/billing malloc 4
has '\.debug' <calls
fails has libdebuginfod <calls

# Without /dev/null, the output of --background still ends.
recorder=$(timeout 10 bash -c 'tracerd -q -t 30s --background sched -o /tmp/background | cat')
kill "$recorder"
wait_for is_gone "$recorder"
tracerq info /tmp/background | has sched_switch

# Every compressor and archive, with a name that iconv is asked to convert.
cp "$PROJECT/test/data/kernel-text.txt" trâce
expected=$(tracerq text - <trâce)
for pack in {bzip2,gzip,lz4,xz,zstd}' -c' 'tar -c' 'zip -q -'; do
  [[ $(LANG=C.UTF-8 $pack trâce | tracerq text -) == "$expected" ]]
done
[[ $(iconv -t utf-16 trâce | tracerq text -) == "$expected" ]]

# Sorting that spills to a file.
tracerq query /tmp/background 'with recursive n(i) as (select 1 union all select i + 1 from n limit 300000)
  select count(*) from (select distinct randomblob(100) from n)' | has 300000

# The service, and through it the watch with its history and its metrics.
export TRACERD_SOCKET=/tmp/socket
tracerd serve 2>service.log &
service=$!
wait_for grep -qs serving service.log
port=$((20000 + $$ % 10000))
tracerq watch --listen localhost:$port 2>watch.log &
watch=$!
has_metrics() { curl -s --noproxy '*' 127.0.0.1:$port/metrics | has '^tracerd_ledger_bytes'; }
wait_for has_metrics

# Terminals without terminfo, and a time zone without tzdata.
for type in xterm-256color xterm-kitty screen.xterm-256color tmux-256color linux; do
  open_terminal "TERM=$type TZ=JST-9 tracerq top"
  shows 'JST.* live$'
  has_colors
  press Down Down Enter '?'
  shows 'one step ahead'
  press x q
  shows 'status 0, restored'
done
open_terminal 'TERM=unheard-of tracerq top'
shows '"unheard-of" is not known'
kill $watch $service
wait $watch $service

# The prompt, with its history and its completion of users' names.
open_terminal 'tracerq query /tmp/background'
shows 'sql>'
press '~ro' Tab C-u 'select 6 * 7\;' Enter
shows '^ *42'
press Up C-b C-b 1 Enter
shows '^ *102'
press C-d
shows 'status 0, restored'
