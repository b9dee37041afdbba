"""The samples of OpenAI's evals."""

from goldframe.formats.peers.dialect import Dialect
from goldframe.formats.tabular import documents

FORMAT = Dialect(
    (documents.JSONL, documents.JSON),
    lambda keys: {"input", "ideal"} <= keys,
    {"id": "id", "input": "input", "ground_truth": "ideal", "metadata": "metadata"},
    prepared_keys=(),
).format("openai-evals", "OpenAI evals samples")
