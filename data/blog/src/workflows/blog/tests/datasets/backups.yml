# A known gap: the post should mention restoring, so this case is only partial.
name: backups
input:
  topic: backups
  audience: freelancers
  words: 90
ground_truth:
  keywords: [backups, restore]
last_output:
  output:
    title: A short guide to backups for freelancers
    body: |
      ## Why backups?

      Sooner or later, freelancers run into backups. This post covers what matters first and what can wait.

      ## How to begin

      Start with one small example that you can check by hand, and write down what you expect to see.

      Change one thing at a time, so that every surprise has a single cause.

      Keep the examples that went wrong: they make the best tests.

      Once the basics hold, ask someone new to backups to follow your notes.

      Come back after a week, and remove whatever nobody needed.
    words: 89
  date: '2026-06-08T09:00:00.000Z'
  inputHash: '558a307b047b416d'
