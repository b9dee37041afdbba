"""The results and traces of other tools."""

from goldframe.formats.base import Format
from goldframe.formats.runs import deepeval, inspect_log, langfuse, lm_eval, otlp, promptfoo

FORMATS: tuple[Format, ...] = (
    inspect_log.FORMAT,
    inspect_log.LISTING,
    lm_eval.SAMPLES,
    lm_eval.SUMMARY,
    promptfoo.FORMAT,
    deepeval.FORMAT,
    otlp.FORMAT,
    langfuse.FORMAT,
)
