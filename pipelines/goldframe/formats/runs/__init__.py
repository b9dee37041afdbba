"""The results and traces of other tools."""

from goldframe.formats.base import Format
from goldframe.formats.runs import lm_eval

FORMATS: tuple[Format, ...] = (lm_eval.SAMPLES, lm_eval.SUMMARY)
