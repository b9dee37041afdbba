"""The options that say what a verdict accepts, for ``check``, ``compare`` and ``bench``."""

from typing import Annotated, Literal

import typer

Rule = Annotated[
    Literal["floor", "calibrated"] | None,
    typer.Option(help="Default: calibrated where repeated runs show the noise, else floor."),
]
Tolerance = Annotated[float, typer.Option(help="A drop that is accepted, beyond any noise.")]
Alpha = Annotated[float, typer.Option(help="The share of unchanged runs that may be failed by chance.")]
AllowMissing = Annotated[bool, typer.Option("--allow-missing", help="Tolerate missing, failed and unscored cases.")]
MaxMissing = Annotated[float, typer.Option(metavar="SHARE", help="Tolerate this share of them, such as 0.02.")]
AllowChanged = Annotated[bool, typer.Option("--allow-changed", help="Accept changed evaluators and reference answers.")]
Dimension = Annotated[
    list[str] | None,
    typer.Option(metavar="DIM", help="Judge only this dimension, or a cost such as latency_ms. Repeatable."),
]
By = Annotated[
    list[str] | None, typer.Option(metavar="KEY", help="Slice by this metadata key as well as by tags. Repeatable.")
]
MustPass = Annotated[
    str | None, typer.Option(metavar="SQL", help="Fail on any drop in the cases that meet this condition.")
]
MaxIncrease = Annotated[
    list[str] | None,
    typer.Option(metavar="COST:LIMIT", help="Limit a rise in cost, latency or tokens, as in cost_usd:20%. Repeatable."),
]
