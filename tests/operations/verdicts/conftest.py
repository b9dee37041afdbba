import pytest

import goldframe


@pytest.fixture(params=["check", "compare"])
def verdict_on(request):
    """Judges a run beside a baseline with each command, since the two share their rules."""
    if request.param == "compare":
        return goldframe.compare
    return lambda baseline, run, **options: goldframe.check(goldframe.from_bench(baseline), run, **options)
