from dataclasses import replace
from pathlib import Path

from goldframe.model.outcome import Grid
from goldframe.reports.model import CaseRow, Dimension, Distribution, Report, Score
from goldframe.reports.write import write_reports

REPORT = Report(
    "compare",
    "old.json against new.json",
    passed=False,
    headline="quality is worse.",
    notes=["One case has no score."],
    facts={"Model": "small"},
    dimensions=[
        Dimension("quality", "failed", 3, 3.5, 4.0, -0.5, (-0.8, -0.2), 0.01),
        Dimension("tone", "passed", 3, 4.1, 4.0, 0.1, (-0.2, 0.4), 0.5),
    ],
    cases=[
        CaseRow("fox", "failed", "A red fox", scores=[Score("quality", 2.5, 4.0, "failed", reason="Blurred.")]),
        CaseRow("0123456789abcdef", "error", "A kettle", "timed out", seconds=30),
        CaseRow("owl", "passed", scores=[Score("quality", 4.0, 4.0)], seconds=0.5),
    ],
)


def saying(text, rows=1):
    """A report with this text in every place that a user's text can reach."""
    score = Score(text, 1.0, 2.0, "failed", text, text, text, label=text, feedback=[text])
    return replace(
        REPORT,
        subject=text,
        headline=text,
        notes=[text] * rows,
        facts={text: text},
        dimensions=[Dimension(text, "failed", 1, 1.0, 2.0, -1.0, (-2.0, 0.0), 0.01, text, note=text)] * rows,
        distributions=[Distribution(text, [1.0], [1])],
        cases=[
            CaseRow(
                text, "failed", text, text, [score], text, {text: text}, reference=text, input={text: text}, tags=[text]
            )
        ]
        * rows,
        tables=[Grid([text[:20]] * 5, [[text] * 5] * rows, text)] * rows,
    )


def written(kind, report=REPORT, **changes):
    paths = {"junit": None, "markdown": None, "html": None, kind: "out"}
    write_reports(lambda: replace(report, **changes), [], **paths)
    return Path("out").read_text(encoding="utf-8")
