# Alert rules for Prometheus. Add this file to rule_files.
groups:
  - name: redstart
    rules:
      - alert: RedstartDiskStopsWrites
        expr: redstart_disk_status == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: The disk is full, slow or failing, so writes wait or are refused."
      - alert: RedstartCannotSave
        expr: redstart_rdb_last_bgsave_status == 0 or redstart_aof_last_write_status == 0 or redstart_aof_last_bgrewrite_status == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: The journal or a snapshot cannot be written."
      - alert: RedstartRefusesWrites
        expr: sum without (code) (rate(redstart_errors_total{code=~"OOM|MISCONF"}[5m])) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: Commands are refused for want of memory or disk."
      - alert: RedstartMemoryNearLimit
        expr: redstart_used_memory_rss / (redstart_max_resident_memory > 0) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: Resident memory is over 90% of its limit."
      - alert: RedstartClientsNearLimit
        expr: redstart_connected_clients / redstart_maxclients > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: Connections are over 90% of maxclients."
      - alert: RedstartTurnsClientsAway
        expr: rate(redstart_rejected_connections_total[5m]) > 0 or rate(redstart_evicted_clients_total[5m]) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: Connections are being refused or closed."
      - alert: RedstartOutOfStep
        expr: redstart_master_link_status == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: A replica or follower has lost its master or leader."
      - alert: RedstartSlowCommands
        expr: histogram_quantile(0.99, sum without (command) (rate(redstart_command_duration_seconds_bucket[5m]))) > 0.016
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: One command in a hundred runs for over 16 ms. See SLOWLOG GET."
