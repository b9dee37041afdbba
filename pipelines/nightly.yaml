# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Holds tonight's run to a golden set. To see it fail: --set tonight=../data/reports/later.json
vars:
  baseline: ../data/reports/baseline.json
  tonight: ../data/reports/baseline.json
  model: flux-pro
  out: ../build/nightly

steps:
  - dataset from-bench:
      reports: ${baseline}
      model: ${model}
      output: ${out}/golden.json

  - name: keep the run
    snapshot:
      sources: ${tonight}
      output: ${out}/history

  - name: no call takes a minute
    assert:
      sources: ${tonight}
      query: select case_id, model, latency_ms from results where latency_ms > 60000

  - check:
      golden: ${out}/golden.json
      report: ${tonight}
      tolerance: 0.2
      html: ${out}/report.html
      junit: ${out}/junit.xml
      markdown: ${out}/summary.md
