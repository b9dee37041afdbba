"""Real js-yaml reads what goldframe writes, and the reverse."""

import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings

from goldframe.io import yamltext
from output_project import folder_text, trace, write_cases, write_trace
from yaml_values import SCALARS, TEXTS, values

SCRIPT = """
const yaml = require('js-yaml'), items = JSON.parse(require('fs').readFileSync(0, 'utf8'));
const dump = value => yaml.dump(value, {lineWidth: 120, noRefs: true});
console.log(JSON.stringify(items.map(item => process.argv[1] === 'load' ? yaml.load(item) : dump(item))));
"""


def js_yaml(verb, items):
    line = ["node", "-e", SCRIPT, verb]
    ran = subprocess.run(
        line, input=json.dumps(items), capture_output=True, encoding="utf-8", cwd=Path(__file__).parent
    )
    assert ran.returncode == 0, f"Run `npm install --no-package-lock` in tests/interop.\n{ran.stderr}"
    return json.loads(ran.stdout)


def as_javascript(value):
    """JavaScript has one kind of number, and unlike Python does not take true for 1."""
    text = json.dumps(value)
    return json.dumps(
        json.loads(text, parse_int=lambda n: float(n) + 0.0, parse_float=lambda n: float(n) + 0.0), sort_keys=True
    )


@pytest.fixture(scope="module")
def documents():
    found = [{text: [text, {text: text}]} for text in TEXTS]

    @settings(max_examples=1500)
    @given(values)
    def collect(value):
        found.append({"value": value})

    collect()
    return found


@pytest.mark.parametrize("flow", [False, True])
def test_js_yaml_reads_what_we_write(documents, flow):
    read = js_yaml("load", [yamltext.dump(document, flow=flow) for document in documents])
    assert list(map(as_javascript, read)) == list(map(as_javascript, documents))


def test_we_read_what_js_yaml_writes(documents):
    read = [yamltext.load(text, "js-yaml") for text in js_yaml("dump", documents)]
    assert list(map(as_javascript, read)) == list(map(as_javascript, documents))


def test_we_agree_on_hand_written_text():
    texts = [f"a: {text}" for text in SCALARS if not text.startswith(("2026", "-.inf"))]
    texts += [f"{text}: key" for text in ("10", "012", "1.0", "1e3", "1e21", "1e-7", "0x1F", "true", "~", ".inf")]
    texts += ["a:\t[what?]", "a: |\n  end", "a: >\n  x\n  y\n\n  z\n", 'a: "\\ud83e\\udd8a"', "a: |\n  x\u2028y\x85\n"]
    texts += ["{a: 0, <<: [{a: 1, b: 1, c: 1}, {b: 2}], c: 3}", "[&a 1, *a, &a 2, *a]", "[!!str 1, !!int '2', ! 3]"]
    ours = [yamltext.load(text, "f") for text in texts]
    assert list(map(as_javascript, ours)) == list(map(as_javascript, js_yaml("load", texts)))


def test_js_yaml_reads_the_deepest_value_that_we_write():
    deepest = "x"
    for _ in range(yamltext.dumping.MAX_WRITTEN_DEPTH):
        deepest = {"a": deepest}
    assert js_yaml("load", [yamltext.dump(deepest)]) == [deepest]


def test_js_yaml_reads_generated_and_edited_cases(cli):
    awkward = dict(zip(TEXTS, TEXTS, strict=True))
    write_cases(kept="edited:\n    input: {}  # none\n")
    write_trace("edited", trace({}, output=awkward))
    write_trace("089", trace(awkward, output=awkward))
    assert cli("workflow dataset generate blog --trace logs").code == 0
    new, kept = js_yaml("load", list(folder_text().values()))
    assert (
        new["089"]["input"] == new["089"]["last_output"]["output"] == kept["edited"]["last_output"]["output"] == awkward
    )
    assert new["089"]["last_output"]["date"] == "2026-06-09T10:13:20.950Z"
