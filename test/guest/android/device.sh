# shellcheck shell=dash
# Makes the guest what Android 14 is after boot, as far as a tracer can tell, until the scenario
# ends. The modes, the synthetic event and the sysctls are those that init.rc, atrace.rc and
# atrace_userdebug.rc set. Where SELinux would deny the shell a file, a mode does so here.
#
# Those files and atrace.cpp were read in LineageOS 21 and 22. lmkd's first two markers follow its
# source of Android 12 to 14 (yaap/system_memory_lmkd). Its third marker and dmabuf_rss_stat follow
# Perfetto v58.2's readers and test data, and the stand-in for Perfetto takes traced_probes's steps.

SHELL_UID=2000 READPROC=3009 READTRACEFS=3012
PROPERTIES=/tmp/properties
# These may be switched on any build.
OPEN_EVENTS='kmem/rss_stat oom/mark_victim oom/oom_score_adj_update sched/sched_process_exit
  sched/sched_process_free sched/sched_switch sched/sched_waking
  task/task_newtask task/task_rename vmscan/mm_vmscan_direct_reclaim_begin
  vmscan/mm_vmscan_direct_reclaim_end vmscan/mm_vmscan_kswapd_sleep vmscan/mm_vmscan_kswapd_wake'
# Their modes allow it too, but SELinux only on userdebug.
DEBUG_EVENTS='signal/signal_deliver signal/signal_generate'
# Of the events that the presets name, the rest that SELinux hides on a user build.
CLOSED_EVENTS='sched/sched_process_exec vmscan/mm_vmscan_memcg_reclaim_begin
  vmscan/mm_vmscan_memcg_reclaim_end'
USERDEBUG_FILES='current_tracer events/enable set_event buffer_percent kprobe_events'

add_users_and_programs() {
  printf '%s\n' root:x:0:0::/:/bin/sh "shell:x:$SHELL_UID:$SHELL_UID::/:/bin/sh" \
    app:x:10123:10123::/:/bin/sh >/etc/passwd
  printf '%s\n' "shell:x:$SHELL_UID:" "readproc:x:$READPROC:shell" \
    "readtracefs:x:$READTRACEFS:shell" >/etc/group
  export PATH="$PATH:/android/bin"
  mkdir -p $PROPERTIES /data/local/tmp /data/system /vendor/etc/atrace
  chmod 777 . $PROPERTIES
  chown $SHELL_UID /data/local/tmp
  (umask 0 && echo >$PROPERTIES/tags && : >$PROPERTIES/atrace_calls)
  echo 'com.example.notes 10123 0 /data/user/0/com.example.notes default none 0 1' \
    >/data/system/packages.list
  chmod 640 /data/system/packages.list
  printf 'kswapd\n vmscan/mm_vmscan_kswapd_wake\n\tvmscan/mm_vmscan_kswapd_sleep\n' \
    >/vendor/etc/atrace/atrace_categories.txt
}

set_up_tracefs() (
  mount -o remount,gid=$READTRACEFS "$TRACING"
  cd "$TRACING" || exit
  if has_synthetic_events; then
    echo 'rss_stat_throttled unsigned int mm_id; unsigned int curr; int member; long size' \
      >>synthetic_events
    chmod 666 synthetic_events events/synthetic/rss_stat_throttled/enable
  fi
  chmod 755 .
  chmod 700 instances
  chmod 222 trace_marker
  chmod 666 tracing_on trace per_cpu/*/trace trace_clock buffer_percent buffer_size_kb \
    options/overwrite events/kmem/rss_stat/trigger
  for event in $OPEN_EVENTS $DEBUG_EVENTS; do chmod 666 "events/$event/enable"; done
  # Some event is on after boot, so events/enable reads X.
  echo 1 >events/power/suspend_resume/enable
  echo 0 >tracing_on
)

# Usage: set_build_type user|userdebug
set_build_type() (
  cd "$TRACING" || exit
  local mode=600
  if [ "$1" = userdebug ]; then mode=640; fi
  # shellcheck disable=SC2086
  chmod $mode $USERDEBUG_FILES
  for event in $DEBUG_EVENTS $CLOSED_EVENTS; do chmod $mode "events/$event/format"; done
  if [ "$1" = userdebug ]; then chmod 666 set_event buffer_percent; fi
)

leave_android() {
  echo 0 >/proc/sys/kernel/kptr_restrict
  mount -o remount,hidepid=0 /proc
  echo 0 >"$TRACING"/events/power/suspend_resume/enable
  # Through synthetic_events, the kernel would put off clearing the rings until a kprobe is removed.
  if has_synthetic_events; then echo '-:synthetic/rss_stat_throttled' >>"$TRACING"/dynamic_events; fi
  echo "$ring_size_kb" >"$TRACING"/buffer_size_kb
  echo 1 >"$TRACING"/tracing_on
  rm -r /vendor
}

# Usage: boot_android user|userdebug
boot_android() {
  ring_size_kb=$(sed 's/.*expanded: \([0-9]*\).*/\1/' "$TRACING"/buffer_size_kb)
  trap leave_android EXIT
  add_users_and_programs
  set_up_tracefs
  set_build_type "$1"
  echo 2 >/proc/sys/kernel/kptr_restrict
  mount -o remount,hidepid=2,gid=$READPROC /proc
  remember_tracefs
}

as_shell() { setuid shell "$@"; }

# BusyBox's su would take the command's options for its own. Usage: setuid USER COMMAND...
setuid() {
  local user=$1
  shift
  # shellcheck disable=SC2016
  su -p "$user" -c 'PATH=$PATH:/android/bin exec "$0" "$@"' -- "$@"
}

# Like `start`, but as the shell user.
start_as_shell() {
  local name=$1
  shift
  # shellcheck disable=SC2016
  as_shell sh -c 'echo $$ >"/tmp/$0.shell_pid"; exec tracerd -o "$0.pftrace" "$@"' "$name" "$@" 2>"$name.txt" &
  echo $! >"/tmp/$name.job"
  wait_for grep -qs 'tracerd: recording' "$name.txt"
}

stop_as_shell() {
  kill "$(cat "/tmp/$1.shell_pid")"
  wait "$(cat "/tmp/$1.job")"
}

# Starts an app that holds 24 MiB, and sets $app to its pid. Usage: start_app NAME OOM_SCORE_ADJ
start_app() {
  rm -f /tmp/app.pid
  ln -sf /bin/workload "/bin/$1"
  # shellcheck disable=SC2016
  setuid app sh -c 'echo $$ >/tmp/app.pid; exec "$0" hold 24 600000' "$1" &
  wait_for test -s /tmp/app.pid
  app=$(cat /tmp/app.pid)
  # shellcheck disable=SC2016
  wait_for awk '/^RssAnon/ { exit $2 < 24000 }' "/proc/$app/status"
  echo "$2" >"/proc/$app/oom_score_adj"
}

tags() { cat $PROPERTIES/tags; }
