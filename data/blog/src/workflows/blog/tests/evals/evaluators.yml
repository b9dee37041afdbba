# Each evaluator is one SQL expression over input, output and ground_truth.
names_topic: contains(lower(output->>'title'), lower(input->>'topic'))

length: >-
  (output->>'words')::int
  between coalesce((ground_truth->>'min_words')::int, 30) and coalesce((ground_truth->>'max_words')::int, 200)

has_link:
  sql: (input->>'link') is null or contains(output->>'body', input->>'link')
  criticality: informational
