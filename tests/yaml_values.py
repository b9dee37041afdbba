"""Values that YAML parsers are known to disagree on, and a generator of more."""

from hypothesis import strategies as st

SCALARS = {
    **{text: text for text in ("yes", "no", "on", "off", "y", "n", "=", "<<", "1_000", "0x_1F", "12:30", "-.5")},
    **{text: text for text in ("1e999", "2026-02-13", "2026-02-13T10:00:00Z", "2026-13-45", "0o8", "tRUE", "+", "٣")},
    **{"012": 12, "09": 9, "-089": -89, "0o12": 10, "0x1F": 31, "-0x1f": -31, "0b101": 5, "+1": 1, "0": 0},
    **{"1e3": 1000.0, "1e-7": 1e-7, "12e03": 12000.0, "1.": 1.0, ".5": 0.5, "1.5e-3": 0.0015, "-.inf": -float("inf")},
    **{"true": True, "TRUE": True, "False": False, "~": None, "null": None, "": None},
    "9007199254740993": 9007199254740993,
}
TEXTS = [
    *SCALARS,
    *("a: b", "a #b", "# a", "- a", "---", "...", "? a", "[what?]", "{{x}}", "*a", "&a", "!a", "%a", "@a", "`a`"),
    *(" a", "a ", "\t", "a\tb", "'", '"', "\\", "\\ud83d", "\n", "a\n", "a\n\n", "\na", " a\nb", "a \nb", "a\n b\n"),
    *("a\n#b", "a\n---\nb", "a\r\nb", "a\n\tb", "a\x85b", "a\u2028b\nc", "\x00", "\x1b", "\x7f", "\xa0", "\ufeffa"),
    *("Привет", "提灯", "🦊", "🦊\n\ue000", "\U0010fffd\u2028", "word " * 60 + "end", "k" * 1100, "__proto__"),
]

texts = st.sampled_from(TEXTS) | st.text(max_size=12) | st.text("01e.-+x_: \n#'", max_size=6)
scalars = st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.floats(allow_nan=False, allow_infinity=False)
values = st.recursive(
    scalars | texts, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3), max_leaves=8
)
