import os
import sys
from pathlib import Path

import pytest

from goldframe import GoldframeError
from goldframe.io.workers import Workers

SCRIPT = """
import logging, os, pathlib, time

def work(task):
    number, parent, fate = task
    if os.getpid() == parent:
        while not pathlib.Path("helped").exists():
            time.sleep(0.01)
        return number, "here"
    pathlib.Path("helped").touch()
    logging.getLogger("goldframe.work").warning("from afar")
    if fate == "dies":
        os._exit(9)
    if fate == "refuses":
        import goldframe
        raise goldframe.SourceError("no")
    return number, "helper"
"""


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Maps a function that waits in this process until a helper has taken a task."""
    Path("chores.py").write_text(SCRIPT)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "chores", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    import chores

    def run(fate):
        with Workers(preload="chores") as workers:
            workers.start()
            return workers.map(chores.work, [(number, os.getpid(), fate) for number in range(4)])

    return run


def test_results_come_in_order_and_a_helpers_notes_are_logged_here(run, caplog):
    numbers, places = zip(*run("lives"), strict=True)
    assert numbers == (0, 1, 2, 3)
    assert caplog.messages == ["from afar"] * places.count("helper") != []


def test_the_task_of_a_helper_that_dies_is_done_here(run):
    assert run("dies") == [(number, "here") for number in range(4)]


def test_a_helpers_error_is_raised_here(run):
    with pytest.raises(GoldframeError, match=r"^no$"):
        run("refuses")
