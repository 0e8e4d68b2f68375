# Each alert has an entry in docs/runbook.md, and a case in alerts.test.yml.
groups:
  - name: modstream-delivery
    rules:
      - alert: ModstreamDown
        expr: absent(up{job="modstream"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker answers Prometheus.
          runbook: docs/runbook.md#modstreamdown

      - alert: ModstreamDependencyDown
        expr: min by (job, name) (modstream_dependency_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A worker cannot reach {{ $labels.name }}.
          runbook: docs/runbook.md#modstreamdependencydown

      - alert: ModstreamStalled
        expr: |
          sum by (job, instance) (modstream_lag_records) > 0
          and sum by (job, instance) (rate(modstream_records_total[2m])) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: A worker has records waiting, and finishes none.
          runbook: docs/runbook.md#modstreamstalled

      - alert: ModstreamLagging
        expr: max by (job) (modstream_lag_seconds) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Verdicts are more than a minute late.
          runbook: docs/runbook.md#modstreamlagging

      # These counters may rise as a worker starts, before its first scrape: `increase` misses that.
      - alert: ModstreamRecordsSkipped
        expr: |
          sum by (job) (
            increase(modstream_skipped_records_total[30m]) > 0
            or (modstream_skipped_records_total > 0 unless modstream_skipped_records_total offset 30m)
          )
        labels: {severity: critical}
        annotations:
          summary: Kafka removed records before they were judged.
          runbook: docs/runbook.md#modstreamrecordsskipped

      - alert: ModstreamStateLost
        expr: |
          sum by (job) (
            increase(modstream_state_losses_total[30m]) > 0
            or (modstream_state_losses_total > 0 unless modstream_state_losses_total offset 30m)
          )
        labels: {severity: warning}
        annotations:
          summary: Redis came back without its data.
          runbook: docs/runbook.md#modstreamstatelost

      - alert: ModstreamDeadLetters
        expr: |
          sum by (job) (rate(modstream_events_total{outcome="dead_letter"}[5m]))
          / sum by (job) (rate(modstream_records_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of records are dead letters.
          runbook: docs/runbook.md#modstreamdeadletters

      - alert: ModstreamProcessingFailed
        expr: sum by (job) (increase(modstream_dead_letters_total{cause="processing_failed"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A record broke its batch, and was set aside.
          runbook: docs/runbook.md#modstreamprocessingfailed

  - name: modstream-model
    rules:
      - record: job:modstream_flag_share:rate5m
        expr: |
          (
            sum by (job) (rate(modstream_verdicts_total{action="flag"}[5m]))
            or 0 * sum by (job) (rate(modstream_verdicts_total[5m]))
          ) / (sum by (job) (rate(modstream_verdicts_total[5m])) > 0)

      # The second half keeps a handful of flags on a quiet stream from counting as a spike.
      - alert: ModstreamFlagRateSpike
        expr: |
          job:modstream_flag_share:rate5m
            > 3 * avg_over_time(job:modstream_flag_share:rate5m[1d] offset 30m)
          and sum by (job) (increase(modstream_verdicts_total{action="flag"}[5m])) > 50
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The share of flagged posts is over three times the usual.
          runbook: docs/runbook.md#modstreamflagratespike

      - alert: ModstreamScoreDrift
        expr: max by (job) (modstream_score_drift) > 0.25
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Scores are distributed unlike the last day's.
          runbook: docs/runbook.md#modstreamscoredrift

      - alert: ModstreamUnknownWords
        expr: |
          sum by (job) (rate(modstream_unknown_words_total[15m]))
          / sum by (job) (rate(modstream_words_total[15m])) > 0.25
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The model does not know a quarter of the words that it reads.
          runbook: docs/runbook.md#modstreamunknownwords

      - alert: ModstreamReloadRefused
        expr: sum by (job, what) (increase(modstream_reload_failures_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A worker refused a new {{ $labels.what }}, and kept the old one.
          runbook: docs/runbook.md#modstreamreloadrefused

      - alert: ModstreamGraphStale
        expr: min by (job) (modstream_graph_age_seconds) > 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Centralities are more than an hour old.
          runbook: docs/runbook.md#modstreamgraphstale
