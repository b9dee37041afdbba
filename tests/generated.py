"""The files that are made from the code. Run this to rewrite them; a test checks that they are current."""

import inspect
from collections import Counter

from goldframe.formats.evaly import schema
from goldframe.io import jsontext
from goldframe.pipeline import steps
from support import ROOT, commands

READING = ("from_", "encoding", "map", "no_header", "reshape", "rejects", "redact", "no_redact")
INTRODUCTION = """\
# Commands

This page is made from `--help` by `make generated`.

The exit code is 0 when all is well, 1 when the data fails (an invalid dataset, a regression, a failed evaluation or
assertion), and 2 when the command could not do its job. Errors and notes go to stderr. With `--json`, any command
prints one JSON document. Every command that reads sources takes these options:
"""


def _row(parameter):
    is_argument = parameter.param_type_name == "argument"
    name = parameter.name.upper() + "..." * (parameter.nargs == -1) if is_argument else ", ".join(parameter.opts)
    meaning = (parameter.help or "").replace("|", r"\|")
    has_default = parameter.default not in (None, "", ()) and parameter.default is not False
    default = f" Default: `{parameter.default}`." if has_default and not parameter.required else ""
    return f"`{name}`", f"{meaning}{default}{' Required.' * (parameter.required and not is_argument)}"


def _table(rows):
    return ["| Option | Meaning |\n|---|---|", *(f"| {name} | {meaning} |" for name, meaning in rows), ""] * bool(rows)


def commands_page():
    found = dict(commands())
    own = {
        name: [_row(each) for each in command.params if each.name not in ("as_json", *READING)]
        for name, command in found.items()
    }
    # An option that means the same in several commands is explained once.
    common = {}
    for row, count in Counter(row for rows in own.values() for row in rows).most_common():
        if count > 1:
            common.setdefault(row[0], row)
    reading = [_row(each) for each in found["convert"].params if each.name in READING]
    lines = [INTRODUCTION, *_table(reading), "The options that a command lists under Also are explained at the end.\n"]
    for name, command in found.items():
        example = command.epilog.splitlines()[-1].strip()
        lines += [f"## {name}\n\n{inspect.cleandoc(command.help)}\n\n```console\n{example}\n```\n"]
        lines += _table([row for row in own[name] if row not in common.values()])
        if shared := [row[0] for row in own[name] if row in common.values()]:
            lines.append(f"Also: {', '.join(shared)}.\n")
    lines += ["## Shared options\n", *_table(sorted(common.values(), key=lambda row: row[0].strip("`-").lower()))]
    return "\n".join(lines).rstrip() + "\n"


def generated():
    return {
        "docs/commands.md": commands_page(),
        "schemas/dataset.schema.json": jsontext.pretty(schema.json_schema()).decode(),
        "schemas/pipeline.schema.json": jsontext.pretty(steps.json_schema()).decode(),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        (ROOT / path).write_text(text, encoding="utf-8")
