# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Production traces are kept in a snapshot, and the slowest good runs become test cases.
vars:
  project: ../data/blog
  traces: ../data/blog/logs/runs
  out: ../build/traces

steps:
  - snapshot:
      sources: ${traces}
      output: ${out}/snapshot

  - name: most runs succeed
    assert:
      sources: ${out}/snapshot
      query: |
        select avg((status = 'failed')::int) as failed_share from results having failed_share > 0.5

  - workflow dataset generate:
      workflow: blog
      project: ${project}
      trace: ${traces}
      where: status <> 'failed'
      order-by: latency_ms desc
      limit: 3
