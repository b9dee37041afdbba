"""Text and tables in GitHub's Markdown, in which users' text stays text."""

import re
from collections.abc import Collection, Iterable, Sequence

from goldframe.io.text import printable, shortened

# GitHub finds mentions, references and emoji after it has removed backslashes, so only a code span keeps them inert.
_ACTIVE = re.compile(
    r"""
      [\\`*~\[\]<>&$@\#]                # markup, entities, mathematics, mentions and references
    | (?<![^\W_])_ | _(?![^\W_])        # an underscore that is not inside a word
    | :[\w/+-] | www\. | gh-\d | [!%]\w # addresses, emoji and other references
    | \b(?=\d*[a-f])[0-9a-f]{7,40}\b    # what could be a commit
    """,
    re.VERBOSE | re.IGNORECASE,
)
_OPENS_A_BLOCK = re.compile(r"[-+=|:]+|\d+[.)]|/.*")


def escape(value: object, width: int = 200) -> str:
    """One line that shows at most ``width`` characters of the value, with no markup, link or mention."""
    words = shortened(" ".join(printable(value).split()), width).split()
    return " ".join(
        _code(word) if _ACTIVE.search(word) or (position == 0 and _OPENS_A_BLOCK.fullmatch(word)) else word
        for position, word in enumerate(words)
    )


def table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], numeric: Collection[str] = (), width: int = 120
) -> str:
    """Escapes every cell. The columns named in ``numeric`` are aligned on the right."""

    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(escape(cell, width).replace("|", r"\|") for cell in cells) + " |"

    rule = "|" + "|".join("--:" if column in numeric else "---" for column in columns) + "|"
    return "\n".join([line(columns), rule, *map(line, rows)])


def _code(word: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", word)), default=0) + 1)
    padding = " " if "`" in word else ""
    return f"{fence}{padding}{word}{padding}{fence}"
