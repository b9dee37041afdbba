"""Places and small builders that many tests use."""

import json
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT / "data"
SHARED = ROOT.parent / "shared"
GOLDFRAME = [sys.executable, "-m", "goldframe"]


def write_json(path, value, **options):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, **{"indent": 2, **options}), encoding="utf-8")
    return path


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8-sig"))


def result(scores):
    """A bench result with these scores; None is a failed generation, and {} a judge that gave nothing."""
    if scores is None:
        return {"scores": {}, "overall_score": 0.0, "status": "failed", "error": "timed out"}
    return {
        "scores": {dimension: {"score": score} for dimension, score in scores.items()},
        "overall_score": sum(scores.values()) / len(scores) if scores else 0.0,
        "status": "success",
    }


def report(path, models, **header):
    """Writes a bench report from `{model: {prompt: scores}}`."""
    prompts = dict.fromkeys(prompt for runs in models.values() for prompt in runs)
    items = [
        {
            "item_id": f"item-{position:03d}",
            "prompt": prompt,
            "results": {model: result(runs[prompt]) for model, runs in models.items() if prompt in runs},
        }
        for position, prompt in enumerate(prompts, 1)
    ]
    document = {"eval_type": "bench", "config": {"pipeline": "text2img"}, "items": items}
    return write_json(path, {**document, "summary": {model: {} for model in models}, **header})


def commands(group=None, prefix=""):
    """Every command of the command line, with its full name."""
    import typer

    from goldframe.cli.app import build

    for name, command in (group or typer.main.get_command(build([]))).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command
