"""SQL and curation beside bare DuckDB and Polars, and near dedupe beside datasketch.

Usage: bench_curation.py [ROWS [PART...]], where a part is tables, template, near or, only when named, growth.
"""

import json
import random
import subprocess
import sys

from harness import BIN, goldframe, made, python, table, versus
from inputs import prompt_file, prompts
from table_files import RESULTS_MAP, questions, results

DUCKDB = "import sys, duckdb; print(duckdb.sql(sys.argv[1]).fetchall())"
POLARS = """
import sys, polars as pl
rows, *others = map(pl.read_ndjson, sys.argv[1:])
plain = pl.col("question").str.to_lowercase().str.replace_all(r"\\s+", " ").str.strip_chars()
"""
JOBS = {
    "dedupe": 'rows.filter(pl.struct(plain, "answer", "topic").is_first_distinct()).write_ndjson("bare.jsonl")',
    "split": 'for (side,), part in rows.group_by(plain.hash() % 5 == 0): part.write_ndjson(f"bare-{side}.jsonl")',
    "sample": 'rows.bottom_k(1000, by=pl.col("id").hash()).write_ndjson("bare.jsonl")',
    "diff": """
both = rows.join(others[0], on="id", how="full")
print(both.filter(pl.any_horizontal(pl.col(name).ne_missing(pl.col(f"{name}_right")) for name in rows.columns)).rows())
""",
    "validate": """
blank = pl.col("question").str.strip_chars().fill_null("") == ""
print(rows.filter(blank | pl.col("id").is_duplicated()).rows())
""",
    "overlap": 'print(others[0].with_columns(key=plain).join(rows.with_columns(key=plain), on="key").rows())',
}
DATASKETCH = """
import json, sys
from datasketch import MinHash, MinHashLSH
index, kept = MinHashLSH(threshold=0.9, num_perm=128), []
for number, prompt in enumerate(json.load(open(sys.argv[1]))["prompts"]):
    text = " ".join(prompt.lower().split())
    sketch = MinHash(num_perm=128)
    sketch.update_batch([text[start : start + 4].encode() for start in range(len(text) - 3)])
    if not index.query(sketch):
        index.insert(number, sketch)
        kept.append(prompt)
json.dump({"prompts": kept}, open("out.json", "w"))
"""
NEAR = ("--similarity", "0.9", "-o", "out.json", "--force")


def edited(count):
    """The questions with one topic in a hundred changed."""

    def make(path):
        with questions(count, ".jsonl").open("rb") as lines, path.open("wb") as file:
            for number, line in enumerate(lines):
                file.write(line if number % 100 else line.replace(b'"topic": "', b'"topic": "new '))

    return made(f"questions-{count}-edited.jsonl", make)


def commands(count):
    """For each job, goldframe's arguments and the files that the bare script takes."""
    cases, test_set = questions(count, ".jsonl"), questions(count // 10, ".jsonl", seed=2)
    return {
        "dedupe": (("dedupe", cases, "-o", "out.jsonl", "--force"), [cases]),
        "split": (("split", cases, "-o", "splits", "--force"), [cases]),
        "sample": (("sample", cases, "-n", "1000", "-o", "out.jsonl", "--force"), [cases]),
        "diff": (("diff", cases, edited(count)), [cases, edited(count)]),
        "overlap": (("overlap", test_set, cases, "--similarity", "1"), [cases, test_set]),
        "validate": (("validate", cases), [cases]),
    }


def queries(count):
    """For each job, goldframe's command and the same query over the bare file."""
    by_topic = "select metadata->>'topic', count(*) from cases group by 1"
    found = {
        f"sql, count by topic, {name}": (("sql", by_topic, path), f"select topic, count(*) from '{path}' group by 1")
        for name, path in (("CSV", questions(count)), ("JSONL", questions(count, ".jsonl")))
    }
    found["sql, mean per model, CSV"] = (
        ("sql", "select model, avg(overall) from results group by 1", results(count), *RESULTS_MAP),
        f"select model, avg(correct) from '{results(count)}' group by 1",
    )
    figures = "count(distinct id), count(*), avg(correct), stddev_samp(correct), min(correct), max(correct)"
    found["stats on results, CSV"] = (
        ("dataset", "stats", results(count), *RESULTS_MAP),
        f"select model, {figures} from '{results(count)}' group by 1",
    )
    return found


def tables(count):
    row = versus(f"SQL and curation of {count:,} rows")
    for job, (ours, theirs) in queries(count).items():
        row(job, goldframe(*ours), "bare DuckDB", python(DUCKDB, theirs), "0.25x")
    for job, (ours, files) in commands(count).items():
        row(job, goldframe("dataset", *ours, codes=(0, 1)), "bare Polars", python(POLARS + JOBS[job], *files), "0.4x")
    large, small = (goldframe("dataset", "show", questions(size)) for size in (count, 50))
    row("show", large, "show of 50 rows", small, "0.33x")


def growth(count):
    row = table(f"From {count:,} rows to ten times as many", "Job", "Time", "Growth", "Peak MB", "Target")

    def timings(size):
        lines = {job: ours for job, (ours, _) in queries(size).items()}
        lines |= {job: ("dataset", *ours) for job, (ours, _) in commands(size).items()}
        lines["show"] = ("dataset", "show", questions(size))
        return ((job, goldframe(*line, codes=(0, 1), repeats=1)) for job, line in lines.items())

    for (job, small), (_, large) in zip(timings(count), timings(count * 10), strict=True):
        times = f"{large.seconds / small.seconds:.1f} times"
        row(job, f"{large.seconds:.1f} s", times, f"{large.peak_mb:.0f}", "12 times, 2 GB")


def templated(words, seed):
    """10,000 prompts that start with the same `words` words."""

    def make(path):
        template = " ".join(" ".join(prompts(9, seed=0)).split()[:words])
        own = prompts(20_000)
        chosen = random.Random(seed).sample(own, 10_000)
        path.write_text(json.dumps({"prompts": [f"{template} {prompt}" for prompt in chosen]}))

    return made(f"templated-{words}-{seed}.json", make)


def template(_):
    row = versus("10,000 prompts that share a 70-word template")
    for job, line in {
        "near dedupe": lambda words: ("dedupe", templated(words, 1), *NEAR),
        "overlap": lambda words: ("overlap", templated(words, 1), templated(words, 2)),
    }.items():
        shared, plain = (goldframe("dataset", *line(words), codes=(0, 1)) for words in (70, 0))
        row(job, shared, "no template", plain, "0.2x")


def recall(count=100_000, sample=300):
    """Of the sampled prompts that brute force finds an earlier, kept twin for, the share that dedupe dropped."""
    command = [BIN / "goldframe", "dataset", "dedupe", prompt_file(count), "--similarity", "0.9", "--json"]
    dropped = {twin["position"] - 1 for twin in json.loads(subprocess.check_output(command))["dropped"]}
    texts = [" ".join(prompt.lower().split()) for prompt in prompts(count)]
    sets = [{text[start : start + 4] for start in range(len(text) - 3)} for text in texts]
    kept = [number for number in range(count) if number not in dropped]

    def has_twin(number):
        own = sets[number]
        rivals = (sets[other] for other in kept if other < number and 0.9 <= len(sets[other]) / len(own) <= 1 / 0.9)
        return any((shared := len(own & other)) / (len(own) + len(other) - shared) >= 0.9 for other in rivals)

    twins = [number for number in range(9, count, count // sample // 10 * 10 or 10) if has_twin(number)]
    return sum(number in dropped for number in twins), len(twins)


def near(count):
    row = versus("Near dedupe")
    fewer = prompt_file(count // 10)
    ours = goldframe("dataset", "dedupe", fewer, *NEAR)
    row(f"{count // 10:,} prompts", ours, "datasketch", python(DATASKETCH, fewer, repeats=1), "2x")
    large = goldframe("dataset", "dedupe", prompt_file(count), *NEAR, repeats=1)
    found, twins = recall(count // 10)
    row = table("Near dedupe: recall and growth", "Figure", "Measured", "Target")
    row("Twins found, of those that brute force finds", f"{found} of {twins}", "95%")
    row(f"{count:,} prompts over {count // 10:,}", f"{large.seconds / ours.seconds:.1f} times", "13 times")


def main(count=1_000_000, *parts):
    for part in (tables, growth, template, near):
        if part.__name__ in (parts or ("tables", "template", "near")):
            part(int(count))


if __name__ == "__main__":
    main(*sys.argv[1:])
