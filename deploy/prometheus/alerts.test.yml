# promtool test rules deploy/prometheus/alerts.test.yml
#
# Each case is healthy at first and then goes wrong. `firing` must be empty before, and hold that
# case's alert alone afterwards.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="modstream"}', values: 1x10 0x10}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples: []
      - expr: *firing
        eval_time: 14m
        exp_samples: [{labels: '{alertname="ModstreamDown"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'up{job="modstream"}', values: 1x200}
      - {series: 'modstream_dependency_up{job="modstream", name="redis"}', values: 1x5 0 1x3 0x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 11m
        exp_samples: []
      - expr: *firing
        eval_time: 14m
        exp_samples: [{labels: '{alertname="ModstreamDependencyDown"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'up{job="modstream"}', values: 1x200}
      - {series: 'modstream_lag_records{job="modstream"}', values: 0x10 5x20}
      - {series: 'modstream_records_total{job="modstream"}', values: 0+100x5 500x25}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 16m
        exp_samples: [{labels: '{alertname="ModstreamStalled"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'up{job="modstream"}', values: 1x200}
      - {series: 'modstream_lag_seconds{job="modstream"}', values: 0x5 300x4 0x4 300x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: []
      - expr: *firing
        eval_time: 28m
        exp_samples: [{labels: '{alertname="ModstreamLagging"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'up{job="modstream"}', values: 1x200}
      - {series: 'modstream_skipped_records_total{job="modstream"}', values: 0x10 5x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 12m
        exp_samples: [{labels: '{alertname="ModstreamRecordsSkipped"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'up{job="modstream"}', values: 1x200}
      - {series: 'modstream_state_losses_total{job="modstream"}', values: _x10 1x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 12m
        exp_samples: [{labels: '{alertname="ModstreamStateLost"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'up{job="modstream"}', values: 1x200}
      - {series: 'modstream_records_total{job="modstream"}', values: 0+1000x60}
      - {series: 'modstream_events_total{job="modstream", outcome="dead_letter"}', values: 0+5x20 150+50x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: []
      - expr: *firing
        eval_time: 40m
        exp_samples: [{labels: '{alertname="ModstreamDeadLetters"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'up{job="modstream"}', values: 1x200}
      - {series: 'modstream_dead_letters_total{job="modstream", cause="processing_failed"}', values: 0x10 1x10}
      - {series: 'modstream_dead_letters_total{job="modstream", cause="invalid_json"}', values: 0+1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 12m
        exp_samples: [{labels: '{alertname="ModstreamProcessingFailed"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'up{job="modstream"}', values: 1x200}
      - {series: 'modstream_verdicts_total{job="modstream", action="allow"}', values: 0+1000x120}
      - {series: 'modstream_verdicts_total{job="modstream", action="flag"}', values: 0+20x60 1240+40x19 2200+200x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 80m
        exp_samples: []
      - expr: *firing
        eval_time: 92m
        exp_samples: [{labels: '{alertname="ModstreamFlagRateSpike"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'up{job="modstream"}', values: 1x200}
      - {series: 'modstream_score_drift{job="modstream"}', values: 0.1x40 0.4x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 60m
        exp_samples: []
      - expr: *firing
        eval_time: 75m
        exp_samples: [{labels: '{alertname="ModstreamScoreDrift"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'up{job="modstream"}', values: 1x200}
      - {series: 'modstream_words_total{job="modstream"}', values: 0+1000x200}
      - {series: 'modstream_unknown_words_total{job="modstream"}', values: 0+50x80 4400+400x120}
    promql_expr_test:
      - expr: *firing
        eval_time: 80m
        exp_samples: []
      - expr: *firing
        eval_time: 170m
        exp_samples: [{labels: '{alertname="ModstreamUnknownWords"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'up{job="modstream"}', values: 1x200}
      - {series: 'modstream_reload_failures_total{job="modstream", what="policy"}', values: 0x10 1x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 12m
        exp_samples: [{labels: '{alertname="ModstreamReloadRefused"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'up{job="modstream"}', values: 1x200}
      - {series: 'modstream_graph_age_seconds{job="modstream"}', values: 0+60x100}
    promql_expr_test:
      - expr: *firing
        eval_time: 60m
        exp_samples: []
      - expr: *firing
        eval_time: 75m
        exp_samples: [{labels: '{alertname="ModstreamGraphStale"}', value: 1}]

  # A few flags on a quiet stream are no spike, though their share is ten times the usual.
  - interval: 1m
    input_series:
      - {series: 'up{job="modstream"}', values: 1x200}
      - {series: 'modstream_verdicts_total{job="modstream", action="allow"}', values: 0+100x120}
      - {series: 'modstream_verdicts_total{job="modstream", action="flag"}', values: 0+0.5x80 45+5x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 92m
        exp_samples: []
