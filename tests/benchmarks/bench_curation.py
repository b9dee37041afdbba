"""Curation beside loading and writing the same cases, and near dedupe beside datasketch."""

import json
import subprocess

from harness import BIN, goldframe, python, table, versus
from inputs import dataset, prompt_file, prompts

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


def exact():
    row = versus("Curation of 1,000,000 cases")
    cases, changed = dataset(1_000_000), dataset(1_000_000, changed=0.01)
    floor = goldframe("convert", cases, "-o", "out.json", "--force")
    both = python("import sys, goldframe; goldframe.load(*sys.argv[1:])", cases, changed)
    row("diff, 1% changed", goldframe("dataset", "diff", cases, changed), "loading both", both, "0.5x")
    row("split", goldframe("dataset", "split", cases, "-o", "splits", "--force"), "load and write", floor, "0.5x")
    row("dedupe", goldframe("dataset", "dedupe", cases, "-o", "out.json", "--force"), "load and write", floor, "0.5x")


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

    twins = [number for number in range(9, count, count // sample // 10 * 10) if has_twin(number)]
    return sum(number in dropped for number in twins), len(twins)


def near():
    row = versus("Near dedupe")
    ours = goldframe("dataset", "dedupe", prompt_file(100_000), *NEAR)
    row("100,000 prompts", ours, "datasketch", python(DATASKETCH, prompt_file(100_000), repeats=1), "2x")
    large = goldframe("dataset", "dedupe", prompt_file(1_000_000), *NEAR, repeats=1)
    found, twins = recall()
    row = table("Near dedupe: recall and growth", "Figure", "Measured", "Target")
    row("Twins found, of those that brute force finds", f"{found} of {twins}", "95%")
    row("1,000,000 prompts over 100,000", f"{large.seconds / ours.seconds:.1f} times", "13 times")


def main():
    exact()
    near()


if __name__ == "__main__":
    main()
