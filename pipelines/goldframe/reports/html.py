"""One self-contained page. Its template, style and script are in ``page/``."""

import base64
import functools
import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import jinja2
from markupsafe import Markup

from goldframe.io.text import printable
from goldframe.reports import charts, phrases
from goldframe.reports.model import MAX_CASES, CaseRow, Report
from goldframe.reports.outputs import Previews, clipped

_PAGE = Path(__file__).with_name("page")
_MAX_DIMENSIONS = 200
_MAX_HISTOGRAMS = 24
_MAX_SCORE_COLUMNS = 5
_MAX_SCORES_OF_A_CASE = 20


def render(report: Report) -> str:
    style, script = (Markup((_PAGE / name).read_text(encoding="utf-8")) for name in ("report.css", "report.js"))
    dimensions = phrases.most_telling(report.dimensions, _MAX_DIMENSIONS)
    distributions = [distribution for distribution in report.distributions if distribution.centres]
    cases = report.cases[:MAX_CASES]
    previews = Previews()
    outputs = [(previews.of(case.output_before), previews.of(case.output)) for case in cases]
    return _template().render(
        report=report,
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "img-src data: https: http:; base-uri 'none'; form-action 'none'",
        dimensions=dimensions,
        differences=charts.differences(dimensions),
        histograms=list(map(charts.histogram, distributions[:_MAX_HISTOGRAMS])),
        histograms_left_out=max(0, len(distributions) - _MAX_HISTOGRAMS),
        cases=cases,
        max_scores=_MAX_SCORES_OF_A_CASE,
        compared={score.dimension for case in cases for score in case.scores if score.before is not None},
        columns=_score_columns(cases),
        before=[before for before, _ in outputs],
        after=[after for _, after in outputs],
    )


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_finalised,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(clipped=clipped, printable=printable)
    environment.globals["phrases"] = phrases
    return environment.get_template("report.html")


def _finalised(value: object) -> object:
    return printable(value) if type(value) is str else value


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _score_columns(cases: Sequence[CaseRow]) -> list[str]:
    """The dimensions that get a column: where there are too many, those most often at fault."""
    names = dict.fromkeys(score.dimension for case in cases for score in case.scores)
    at_fault = Counter(score.dimension for case in cases for score in phrases.faults(case))
    kept = sorted(names, key=lambda name: -at_fault[name])[:_MAX_SCORE_COLUMNS]
    return [name for name in names if name in kept]
