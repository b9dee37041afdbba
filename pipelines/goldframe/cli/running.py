"""The commands that run cases and score outputs."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Unpack

import msgspec
import typer

import goldframe
from goldframe.cli import policy_options as policy
from goldframe.cli.command import Where, command, pairs
from goldframe.errors import UsageError
from goldframe.model.options import Reading
from goldframe.model.outcome import Outcome


def _text(*names: str, metavar: str, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


Target = Annotated[str | None, _text(metavar="MODULE:FUNCTION", help="Run each input through this Python function.")]
Command = Annotated[
    str | None, _text(metavar="CMD", help="Run each input through this command: JSON on stdin, JSON on stdout.")
]
Timeout = Annotated[float, typer.Option(metavar="SECONDS", help="How long one call may take.")]
Concurrency = Annotated[int, typer.Option(metavar="N", help="How many calls run at once.")]

_Timeout = Annotated[float | None, _text(metavar="SECONDS", help="How long one call may take. Default: 600.")]
_Concurrency = Annotated[int | None, _text(metavar="N", help="How many calls run at once. Default: 4.")]
_Retries = Annotated[
    int | None, _text(metavar="N", help="Tries after a failed call. Default: 5 for built-in models, else 0.")
]
_Rpm = Annotated[
    float | None, _text(metavar="N", help="The most calls a minute, to the target and the judge together.")
]
_Evaluators = Annotated[
    list[str] | None, _text(metavar="FILE", help="A Python or YAML file of evaluators. Repeatable.")
]
_Score = Annotated[
    list[str] | None,
    _text(
        metavar="NAME",
        help="exact_match, string_presence, levenshtein or valid_json; with a judge also factual_correctness, "
        "faithfulness, answer_relevancy or rubric:FILE. Repeatable.",
    ),
]
_Dimensions = Annotated[
    list[str] | None, _text("-d", "--dimensions", metavar="A,B", help="What the judge scores in an image. Repeatable.")
]
_Judge = Annotated[str | None, _text("-j", "--judge", metavar="PROVIDER/MODEL", help="The judge. Default: Gemini.")]
_JudgeUrl = Annotated[str | None, _text(metavar="URL", help="An OpenAI-compatible server for the judge.")]
_Limit = Annotated[int | None, _text(metavar="N", help="Take only the first N cases.")]
_Label = Annotated[list[str] | None, _text(metavar="KEY=VALUE", help="A fact to record in the report. Repeatable.")]
_Yes = Annotated[bool, typer.Option("-y", "--yes", help="Start without asking, even calls that cost money.")]
_Force = Annotated[bool, typer.Option("--force", help="Replace an existing report.")]
_Project = Annotated[
    str | None, _text(metavar="DIR", help="The folder of your code, .env and pyproject.toml. Default: this one.")
]


@command("bench", "goldframe bench --dataset qa.csv -m openai/gpt-4o-mini --score exact_match -o report.json")
def _bench(
    dataset: Annotated[str | None, _text(metavar="SOURCE", help="The cases to run, in any readable format.")] = None,
    model: Annotated[
        list[str] | None,
        _text(
            "-m",
            "--model",
            "--models",
            metavar="NAME",
            help="PROVIDER/MODEL or an image model; with a target, a name that is handed to it. Repeatable.",
        ),
    ] = None,
    output: Annotated[
        str | None, _text("-o", "--output", metavar="FILE", help="The report. Default: in .goldframe/bench.")
    ] = None,
    yes: _Yes = False,
    target: Target = None,
    command: Command = None,
    model_url: Annotated[str | None, _text(metavar="URL", help="An OpenAI-compatible server for the model.")] = None,
    prompt_template: Annotated[
        str | None, _text(metavar="FILE", help="The prompt, with {{ input }} in it, or a system prompt.")
    ] = None,
    model_param: Annotated[
        list[str] | None, _text(metavar="KEY=VALUE", help="A setting of the model, such as temperature=0. Repeatable.")
    ] = None,
    price: Annotated[
        list[str] | None,
        _text(metavar="[MODEL=]IN,OUT", help="Dollars for a million tokens, or one number for an image. Repeatable."),
    ] = None,
    evaluators: _Evaluators = None,
    score: _Score = None,
    dimensions: _Dimensions = None,
    judge: _Judge = None,
    judge_url: _JudgeUrl = None,
    where: Where = None,
    limit: _Limit = None,
    label: _Label = None,
    repeat: Annotated[int | None, _text(metavar="N", help="Attempts at each case by each model. Default: 1.")] = None,
    concurrency: _Concurrency = None,
    timeout: _Timeout = None,
    retries: _Retries = None,
    rpm: _Rpm = None,
    retry_failed: Annotated[
        str | None, _text(metavar="RUN", help="Take over this report's results, and make only the calls that failed.")
    ] = None,
    check_expected: Annotated[
        bool, typer.Option("--check-expected", help="Then run `check` against the dataset's expected scores.")
    ] = False,
    no_confirm: Annotated[bool, typer.Option("--no-confirm", help="Do not run the cases that fell again.")] = False,
    stop_early: Annotated[bool, typer.Option("--stop-early", help="Stop once the verdict can be predicted.")] = False,
    seed: Annotated[int | None, _text(metavar="N", help="Fix the order of the cases under --stop-early.")] = None,
    rule: policy.Rule = None,
    tolerance: policy.Tolerance = 0.0,
    alpha: policy.Alpha = 0.05,
    allow_missing: policy.AllowMissing = False,
    max_missing: policy.MaxMissing = 0.0,
    allow_changed: policy.AllowChanged = False,
    dimension: policy.Dimension = None,
    by: policy.By = None,
    must_pass: policy.MustPass = None,
    max_increase: policy.MaxIncrease = None,
    restart: Annotated[bool, typer.Option("--restart", help="Drop the results of an interrupted run.")] = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Keep earlier outputs even though files have changed.")
    ] = False,
    force: _Force = False,
    project: _Project = None,
    **reading: Unpack[Reading],
) -> Outcome:
    """Run a dataset through a model or your own code, and score the outputs.

    Options that are left out come from [tool.goldframe.bench] in pyproject.toml.
    """
    if (cases := dataset or retry_failed) is None:
        raise UsageError("bench needs --dataset, with the file of cases to run.")
    return goldframe.bench(
        cases,
        model=model or (),
        output=output,
        target=target,
        command=command,
        model_url=model_url,
        prompt_template=prompt_template,
        model_param={key: _parsed(value) for key, value in pairs(model_param, "--model-param").items()},
        price=price or (),
        evaluators=evaluators or (),
        score=score or (),
        dimensions=dimensions or (),
        judge=judge,
        judge_url=judge_url,
        where=where,
        limit=limit,
        label=pairs(label, "--label"),
        repeat=repeat,
        concurrency=concurrency,
        timeout=timeout,
        retries=retries,
        rpm=rpm,
        retry_failed=retry_failed,
        check_expected=check_expected,
        no_confirm=no_confirm,
        stop_early=stop_early,
        seed=seed,
        rule=rule,
        tolerance=tolerance,
        alpha=alpha,
        allow_missing=allow_missing,
        max_missing=max_missing,
        allow_changed=allow_changed,
        dimension=dimension,
        by=by,
        must_pass=must_pass,
        max_increase=max_increase,
        restart=restart,
        resume=resume,
        force=force,
        yes=yes,
        confirm=_question(),
        project=project,
        **reading,
    )


@command("score", "goldframe score report.json --score levenshtein -o rescored.json")
def _score(
    run: Annotated[str, typer.Argument(help="A report, traces, or a table with an output column.")],
    output: Annotated[str | None, _text("-o", "--output", metavar="FILE", help="Save the scores as a report.")] = None,
    yes: _Yes = False,
    evaluators: _Evaluators = None,
    score: _Score = None,
    dimensions: _Dimensions = None,
    judge: _Judge = None,
    judge_url: _JudgeUrl = None,
    where: Where = None,
    limit: _Limit = None,
    label: _Label = None,
    concurrency: _Concurrency = None,
    timeout: _Timeout = None,
    retries: _Retries = None,
    rpm: _Rpm = None,
    force: _Force = False,
    project: _Project = None,
    **reading: Unpack[Reading],
) -> Outcome:
    """Score the outputs that a report or traces already hold."""
    return goldframe.score(
        run,
        output=output,
        evaluators=evaluators or (),
        score=score or (),
        dimensions=dimensions or (),
        judge=judge,
        judge_url=judge_url,
        where=where,
        limit=limit,
        label=pairs(label, "--label"),
        concurrency=concurrency,
        timeout=timeout,
        retries=retries,
        rpm=rpm,
        force=force,
        yes=yes,
        confirm=_question(),
        project=project,
        **reading,
    )


def _question() -> Callable[[], bool] | None:
    """Only a person at a terminal can be asked."""
    return (lambda: typer.confirm("Start?", err=True)) if sys.stdin and sys.stdin.isatty() else None


def _parsed(value: str) -> Any:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(value)
    return value
