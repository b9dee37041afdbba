"""The help of the command groups: commands are listed by job, in the order in which people meet them."""

from typing import Any

from typer.core import TyperGroup

GROUPS = {
    "": "Golden test sets, SQL and regression checks for AI evaluations.\n\n"
    "Example: goldframe dataset from-bench report.json --min-score 4 -o golden.json",
    "dataset": "Make, inspect, edit and curate datasets.\n\nExample: goldframe dataset stats golden.json",
    "workflow": "Keep and evaluate a workflow's test cases.\n\nExample: goldframe workflow test blog --cached",
    "workflow dataset": "List, generate and migrate cases.\n\nExample: goldframe workflow dataset list blog",
}
JOBS = {
    "Look at a file": ("dataset show", "dataset validate", "dataset stats", "sql", "formats"),
    "Run the cases": ("bench", "score"),
    "Make a golden set and gate on it": ("dataset from-bench", "check", "compare", "gate"),
    "Follow it over time": ("history", "review", "agreement"),
    "Edit a dataset": ("dataset create", "dataset add", "dataset set", "dataset remove", "dataset apply"),
    "Curate a dataset": ("dataset diff", "dataset dedupe", "dataset overlap", "dataset split", "dataset sample"),
    "Test an Output workflow": (
        "workflow dataset generate",
        "workflow dataset list",
        "workflow test",
        "workflow dataset migrate",
    ),
    "Convert, store and automate": ("convert", "snapshot", "run"),
}


class GroupedByJob(TyperGroup):
    """Lists every command below this group under its job, with its whole summary."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        own_words = ctx.command_path.split()[1:]
        width = max(len(name) for names in JOBS.values() for name in names) - len(" ".join(own_words))
        for job, names in JOBS.items():
            below = [name.split()[len(own_words) :] for name in names if name.split()[: len(own_words)] == own_words]
            rows = [(" ".join(words).ljust(width), summary) for words in below if (summary := self._summary(words))]
            if rows:
                with formatter.section(job):
                    formatter.write_dl(rows)

    def _summary(self, words: list[str]) -> str:
        command: Any = self
        for word in words:
            if (command := command.commands.get(word)) is None:
                return ""
        return " ".join(command.help.partition("\n\n")[0].split())
