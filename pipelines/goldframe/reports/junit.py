"""JUnit XML: a test for the verdict, one for each dimension and one for each case."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from goldframe.io.text import counted, printable, shortened
from goldframe.reports import phrases
from goldframe.reports.model import CaseRow, Report, Status
from goldframe.reports.previews import as_text

_ELEMENTS = {"failed": "failure", "error": "error", "skipped": "skipped"}
_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_MAX_TEXT = 2000


def render(report: Report) -> str:
    root = Element("testsuites", name=f"goldframe {report.command}")
    groups = {"verdict": [_verdict(report)], "dimensions": _dimensions(report), "cases": map(_case, report.cases)}
    for group, tests in groups.items():
        suite = Element("testsuite", name=printable(f"{report.subject}: {group}"))
        for test in tests:
            test.set("classname", ".".join(["goldframe", *report.command.split(), group]))
            suite.append(test)
        if len(suite):
            root.append(_totalled(suite))
    indent(_totalled(root))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _verdict(report: Report) -> Element:
    lines = [*report.notes, *(f"{name}: {value}" for name, value in report.facts.items())]
    for grid in report.tables:
        lines += [grid.title, *(", ".join(map("{}: {}".format, grid.columns, row)) for row in grid.rows)]
    if total := report.tally.total():
        lines.append(f"Cases: {phrases.tally(report)}.")
    if total > len(report.cases):
        lines.append(f"The worst are listed, and {counted(total - len(report.cases), 'case')} left out.")
    return _test(report.subject, "passed" if report.passed else "failed", report.headline, lines)


def _dimensions(report: Report) -> Iterator[Element]:
    for dimension in report.dimensions:
        summary = ", ".join(f"{heading}: {cell}" for heading, (cell,) in phrases.figures(report, [dimension]))
        yield _test(phrases.title(dimension), dimension.status, summary, [dimension.note])


def _case(case: CaseRow) -> Element:
    lines = [f"Case: {case.case_id}", f"Input: {case.text}" if case.text else ""]
    evidence = {"Reference": as_text(case.reference), "Output": as_text(case.output), "Shown": phrases.attempt(case)}
    lines += [f"{heading}: {text}" for heading, text in evidence.items() if text]
    lines += [": ".join(filter(None, [phrases.movement(score), phrases.explanation(score)])) for score in case.scores]
    # CI servers follow a test by its name, so the id, which is unique, is always part of it.
    name = phrases.case_name(case.case_id, case.text)
    name = name if name == case.case_id else f"{shortened(name)} [{case.case_id}]"
    test = _test(name, case.status, phrases.finding(case), lines if case.status != "passed" else [])
    if case.seconds is not None:
        test.set("time", f"{case.seconds:.3f}")
    return test


def _test(name: str, status: Status, message: str, lines: list[str]) -> Element:
    test = Element("testcase", name=printable(" ".join(name.split())))
    details = printable("\n".join(shortened(line, _MAX_TEXT) for line in [message, *lines] if line))
    if status in _ELEMENTS:
        SubElement(test, _ELEMENTS[status], message=printable(shortened(message, 500))).text = details
    elif details:
        SubElement(test, "system-out").text = details
    return test


def _totalled(element: Element) -> Element:
    for attribute, tag in _COUNTED.items():
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    element.set("time", f"{sum(float(test.get('time', 0)) for test in element.iter('testcase')):.3f}")
    return element
