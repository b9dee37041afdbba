"""A system with synthetic scores, to run through `bench` against a golden set of its own earlier runs."""

from collections import Counter
from pathlib import Path

import goldframe
from operations.verdicts.synthetic import DIMENSIONS, Suite


def _reader(name):
    """It is called directly, as a built-in scorer is, since a thread for each score would double a trial's time."""
    return goldframe.evaluator(name=name, version="1", is_builtin=True)(lambda output: output[name])


EVALUATORS = [_reader(name) for name in DIMENSIONS]


class System:
    """The k-th call for a case gets that case's scores in the k-th of some seeded runs, whatever the order of calls."""

    def __init__(self, seed, setting=None, folder="."):
        self.seed, self.suite, self.folder = seed, Suite(seed, setting), folder
        self.golden = goldframe.from_bench(self.suite.baseline(folder), Path(folder, "golden.json"), force=True).tables
        self._state = self.suite.random.bit_generator.state
        self.calls = Counter()

    def bench(self, drop=0.0, **options):
        self.suite.random.bit_generator.state = self._state
        runs = [self.suite.scores(drop).tolist() for _ in range(10)]
        self.calls.clear()

        def target(input):
            case = int(input["prompt"].split()[1])
            self.calls[case] += 1
            return dict(zip(DIMENSIONS, runs[self.calls[case] - 1][case], strict=True))

        options = {"output": Path(self.folder, "report.json"), "concurrency": 1, "seed": self.seed, **options}
        return goldframe.bench(
            self.golden,
            target=target,
            evaluators=EVALUATORS,
            check_expected=True,
            force=True,
            project=self.folder,
            **options,
        )
