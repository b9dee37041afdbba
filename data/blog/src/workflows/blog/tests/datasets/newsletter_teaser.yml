# Values under `evals` reach one evaluator, and override those above them.
name: newsletter_teaser
input:
  topic: composting
  audience: balcony gardeners
  words: 50
  link: https://example.com/compost
ground_truth:
  min_words: 40
  max_words: 120
  keywords: [composting]
  evals:
    length:
      max_words: 70 # It must fit the newsletter's box.
    mentions_keywords:
      keywords: [composting, balcony]
last_output:
  output:
    title: A short guide to composting for balcony gardeners
    body: |
      ## Why composting?

      Sooner or later, balcony gardeners run into composting. This post covers what matters first and what can wait.

      ## How to begin

      Start with one small example that you can check by hand, and write down what you expect to see.

      Change one thing at a time, so that every surprise has a single cause.

      Read more at https://example.com/compost
    words: 60
  date: '2026-06-08T09:00:00.000Z'
  inputHash: cc83d0e22c183bcf
