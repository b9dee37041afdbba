# Ground truth at the top level reaches every evaluator.
name: tide_tables
input:
  topic: tide tables
  audience: sea kayakers
  words: 80
ground_truth:
  min_words: 50
  max_words: 120
  keywords: [tide tables, sea kayakers]
last_output:
  output:
    title: A short guide to tide tables for sea kayakers
    body: |
      ## Why tide tables?

      Sooner or later, sea kayakers run into tide tables. This post covers what matters first and what can wait.

      ## How to begin

      Start with one small example that you can check by hand, and write down what you expect to see.

      Change one thing at a time, so that every surprise has a single cause.

      Keep the examples that went wrong: they make the best tests.

      Once the basics hold, ask someone new to tide tables to follow your notes.
    words: 83
  date: '2026-06-08T09:00:00.000Z'
  inputHash: dcb5a824c607da20
