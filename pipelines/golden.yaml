# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A bench report becomes a golden set, which is validated, summarised, checked, stored and queried.
vars:
  report: ../data/reports/baseline.json
  min_score: 4.0
  out: ../build/golden

steps:
  - dataset from-bench:
      reports: ${report}
      min-score: ${min_score}
      output: ${out}/golden.json

  - dataset validate:
      sources: ${out}/golden.json
      strict: true

  - dataset stats:
      source: ${out}/golden.json

  - check:
      golden: ${out}/golden.json
      report: ${report}

  - snapshot:
      sources: ["${report}", "${out}/golden.json"]
      output: ${out}/snapshot

  - sql:
      sources: ${out}/snapshot
      query: |
        select model, round(avg(overall), 2) as overall, round(sum(cost_usd), 3) as cost_usd
        from results
        group by model
        order by overall desc
