"""The files that are made from the code. Run this to rewrite them; a test checks that they are current."""

import inspect

from goldframe.formats.evaly import schema
from goldframe.io import jsontext
from goldframe.pipeline import steps
from support import ROOT, commands

SHARED_OPTIONS = ("as_json", "from_", "encoding", "map", "no_header", "reshape", "rejects", "redact", "no_redact")


def _options(parameters):
    yield "| Option | Meaning |\n|---|---|"
    for parameter in parameters:
        is_argument = parameter.param_type_name == "argument"
        name = parameter.name.upper() + "..." * (parameter.nargs == -1) if is_argument else ", ".join(parameter.opts)
        meaning = (parameter.help or "").replace("|", r"\|")
        has_default = parameter.default not in (None, "", ()) and parameter.default is not False
        default = f" Default: `{parameter.default}`." if has_default and not parameter.required else ""
        yield f"| `{name}` | {meaning}{default}{' Required.' * (parameter.required and not is_argument)} |"


def commands_page():
    found = dict(commands())
    shared = [parameter for parameter in found["convert"].params if parameter.name in SHARED_OPTIONS]
    lines = [
        "# Commands\n\nMade from `--help` by `make generated`.\n",
        "Exit codes: 0 when all is well; 1 when the data fails (an invalid dataset, a regression, a failed",
        "evaluation or assertion); 2 when the command could not do its job. Errors and notes go to stderr.\n",
        "Every command takes `--json`, and every command that reads sources takes the rest of these:\n",
        *_options(shared),
    ]
    for name, command in found.items():
        example = command.epilog.splitlines()[-1].strip()
        lines += [f"\n## {name}\n\n{inspect.cleandoc(command.help)}\n\n```console\n{example}\n```\n"]
        if own := [parameter for parameter in command.params if parameter.name not in SHARED_OPTIONS]:
            lines += _options(own)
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
