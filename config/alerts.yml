# Prometheus's alert rules for the metrics of `tracerq watch`. Add this file to rule_files in
# prometheus.yml. They work alike with --listen and with --metrics.
groups:
  - name: tracerd
    rules:
      # A program's counter is born at 1, so increase() would miss its first kill. The time of its
      # last kill does not. last_over_time() keeps the alert through a restart of the watch.
      - alert: KilledForMemory
        expr: time() - last_over_time(tracerd_program_last_kill_timestamp_seconds[10m]) < 600
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ or $labels.program "A process" }}{{ with or $labels.container $labels.cgroup }} in {{ . }}{{ end }}
            was {{ if eq $labels.cause "kubelet" }}probably evicted{{ else }}killed for memory ({{ $labels.cause }}){{ end }}
          description: 'On {{ $labels.instance }}, this says why: tracerq report /var/lib/tracerd-history --from "1h ago"'

      # The watch has seen minutes of growth before it calls one a leak, so this need not wait.
      - alert: MemoryLeak
        expr: tracerd_leak_bytes_per_second * 3600 > 0
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.holder }}{{ with or $labels.container $labels.cgroup }} in {{ . }}{{ end }}
            grows by {{ humanize1024 $value }}B an hour
          description: 'On {{ $labels.instance }}, this says what grows: tracerq report /var/lib/tracerd-history'

      - alert: CgroupNearMemoryLimit
        expr: tracerd_cgroup_working_set_bytes / tracerd_cgroup_limit_bytes > 0.9
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The working set of {{ or $labels.container $labels.cgroup }} is {{ humanizePercentage $value }} of its limit
          description: 'On {{ $labels.instance }}, this shows what it holds: tracerq top'

      - alert: MachineStalledOnMemory
        expr: avg_over_time(tracerd_all_stalled_ratio[5m]) > 0.1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: All tasks wait for memory {{ humanizePercentage $value }} of the time
          description: 'On {{ $labels.instance }}, this shows who holds it: tracerq top'

      # A watch that hangs or dies leaves an old moment in its file. One that is stopped, or cannot
      # be scraped, has no moment at all, and is missed for a day.
      - alert: MemoryWatchStale
        expr: time() - last_over_time(tracerd_moment_timestamp_seconds[1d]) > 180
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: The watch has measured nothing for {{ humanizeDuration $value }}
          description: 'On {{ $labels.instance }}, see: systemctl status tracerd-history'

      - alert: MemoryHistoryNotWritten
        expr: increase(tracerd_history_failures_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: The watch fails to write its history
          description: 'On {{ $labels.instance }}, this says why: journalctl -u tracerd-history'

      - alert: MemoryWatchLosesEvents
        expr: increase(tracerd_lost_events_total[10m]) > 0 or increase(tracerd_lost_stretches_total[10m]) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: The watch keeps losing events, so it may miss a kill
          description: 'On {{ $labels.instance }}, see: tracerd status'
