# shellcheck shell=dash
# What keeping a history costs on a made server, beside atop. It runs in a guest, or on a host without
# the cgroups: see history.sh. It writes `figures`.

set +x
# shellcheck source=test/bench/watched_server.sh
. "${SCRIPTS:-}/watched_server.sh"

# Two of the watch's files, and so two rotations.
seconds=${SECONDS_MEASURED:-600}
SAMPLE_SECONDS=20

# In hundredths of a second. Unlike schedstat, it has the threads that have ended.
cpu_time_of() { awk '{ print $14 + $15 }' "/proc/$1/stat"; }
# The pages in use, with those that are still in the log.
history_size() {
  sqlite3 -readonly history/history.db 'select (page_count - freelist_count) * page_size
    from pragma_page_count, pragma_freelist_count, pragma_page_size'
}

# Each line is: the time, a name, CPU time, KiB of PSS and of RSS.
sample() {
  local now process
  read -r now _ </proc/uptime
  for process in $ours "atop:$atop"; do
    echo "$now ${process%:*} $(cpu_time_of "${process#*:}")" \
      "$(awk '/^Pss:/ { pss = $2 } /^Rss:/ { rss = $2 } END { print pss, rss }' "/proc/${process#*:}/smaps_rollup")"
  done >>samples
}

# A guest's own files are shared memory, and their growth would have pages sampled.
results=$PWD
if [ -n "${CGROUPS:-}" ]; then
  mount -t ext4 /dev/vdb /mnt
  cd /mnt || exit
fi

start_watched_server "${CGROUPS:-}"
# It switches process accounting on, and off again at SIGTERM.
atop -w atop.raw 5 &
atop=$!
started="$atop $started"
sleep 60

history_before=$(history_size) atop_before=$(wc -c <atop.raw)
sample
for _ in $(seq $((seconds / SAMPLE_SECONDS))); do
  sleep $SAMPLE_SECONDS
  sample
done
history_growth=$(($(history_size) - history_before)) atop_growth=$(($(wc -c <atop.raw) - atop_before))
end_watched_server

awk -v history=$history_growth -v atop=$atop_growth '
  function note(name) {
    if (!(name in is_known)) { is_known[name]; names[++count] = name }
    cpu[name, $1] += $3; pss[name, $1] += $4; rss[name, $1] += $5
    if (pss[name, $1] > most_pss[name]) most_pss[name] = pss[name, $1]
    if (rss[name, $1] > most_rss[name]) most_rss[name] = rss[name, $1]
  }
  NR == 1 { first = $1 }
  { last = $1; if ($2 != "atop") note("all"); note($2) }
  END {
    growth["all"] = history; growth["atop"] = atop
    printf "%-8s %12s %14s %14s %10s\n", "", "% of a core", "Most PSS, MiB", "Most RSS, MiB", "MiB a day"
    for (i = 1; i <= count; ++i) {
      name = names[i]
      share[name] = (cpu[name, last] - cpu[name, first]) / (last - first)
      printf "%-8s %12.3f %14.1f %14.1f", name, share[name], most_pss[name] / 1024, most_rss[name] / 1024
      if (name in growth) printf " %10.1f", growth[name] / (last - first) * 86400 / 1048576
      print ""
    }
    printf "In %.0f s, all took %.2f of the CPU time of atop.\n", last - first, share["all"] / share["atop"]
  }' samples >"$results/figures"
[ "$PWD" = "$results" ] || cp -r ./* "$results"
