"""Commands that run cases through a target."""

import sys
from typing import Annotated, Unpack

import typer

import goldframe
from goldframe.cli.command import command
from goldframe.model.options import Reading
from goldframe.model.outcome import Outcome

bench_app = typer.Typer()

Target = Annotated[
    str | None, typer.Option(metavar="MODULE:FUNCTION", help="Run each input through this Python function.")
]
Command = Annotated[
    str | None, typer.Option(metavar="CMD", help="Run each input through this command: JSON on stdin, JSON on stdout.")
]
Timeout = Annotated[float, typer.Option(metavar="SECONDS", help="How long one call may take.")]
Concurrency = Annotated[int, typer.Option(metavar="N", help="How many calls run at once.")]


@command(bench_app, "bench", "goldframe bench --dataset golden.json -m flux-schnell -o report.json --check-expected")
def _bench(
    dataset: Annotated[str, typer.Option(metavar="SOURCE", help="The cases to run, in any readable format.")],
    model: Annotated[
        list[str] | None,
        typer.Option(
            "-m",
            "--model",
            metavar="NAME",
            help="Handed to the target. Repeatable. Default: the golden set's source model.",
        ),
    ] = None,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="FILE", help="The report. Default: in .goldframe/bench.")
    ] = None,
    yes: Annotated[bool, typer.Option("-y", "--yes", help="Start without asking.")] = False,
    check_expected: Annotated[
        bool, typer.Option("--check-expected", help="Then run `check` against the dataset's expected scores.")
    ] = False,
    target: Target = None,
    command: Command = None,
    evaluators: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="A Python or YAML file of evaluators. Repeatable.")
    ] = None,
    repeat: Annotated[int, typer.Option(metavar="N", help="Attempts at each case by each model.")] = 1,
    concurrency: Concurrency = 4,
    timeout: Timeout = 600,
    restart: Annotated[bool, typer.Option("--restart", help="Drop the results of an interrupted run.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing report.")] = False,
    **reading: Unpack[Reading],
) -> Outcome:
    """Run a dataset through your own model, and score it with your own evaluators.

    The target and the evaluators come from the flags, else from [tool.goldframe.bench] in pyproject.toml.
    """
    return goldframe.bench(
        dataset,
        model=model or (),
        output=output,
        target=target,
        command=command,
        evaluators=evaluators or (),
        repeat=repeat,
        concurrency=concurrency,
        timeout=timeout,
        check_expected=check_expected,
        restart=restart,
        force=force,
        confirm=None if yes or not (sys.stdin and sys.stdin.isatty()) else _ask,
        **reading,
    )


def _ask() -> bool:
    return typer.confirm("Start?", err=True)
