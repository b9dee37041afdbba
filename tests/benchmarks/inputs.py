"""Seeded synthetic datasets."""

import json
import random

from harness import made

DIMENSIONS = ("visual_quality", "prompt_adherence", "text_rendering", "overall")
CATEGORIES = ("product", "animal", "typography", "landscape", "people", "food")


def prompts(count, seed=1):
    """Sentences of 8 to 20 invented words with Zipf frequencies. One in ten is an earlier one, slightly changed."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("etaoinshrdlucmfwypvbg", k=rng.randint(2, 9))) for _ in range(20_000)]
    stream = iter(rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=20 * count))
    found = []
    for number in range(count):
        if number % 10 == 9:
            twin = rng.choice(found)
            found.append(rng.choice((twin.upper(), twin + ".", "a " + twin, twin[:-2], f"{twin} {next(stream)}")))
        else:
            found.append(" ".join(next(stream) for _ in range(rng.randint(8, 20))))
    return found


def dataset(count, seed=1, changed=0.0):
    """An evaly dataset of distinct prompts. `changed` is the share of items whose overall differs from the usual."""

    def make(path):
        rng, chance = random.Random(seed), random.Random(0)
        items = [
            {
                "prompt": f"A copper kettle on a slate counter, soft morning light, variation {number}",
                "metadata": {"category": rng.choice(CATEGORIES), "difficulty": rng.choice(("easy", "hard"))},
                "expected": {name: rng.randint(10, 50) / 10 for name in DIMENSIONS}
                | ({"overall": 0.5} if chance.random() < changed else {}),
            }
            for number in range(count)
        ]
        with path.open("w") as file:
            json.dump({"name": "synthetic", "type": "text2img", "items": items}, file, indent=2)

    return made(f"dataset-{count}-{seed}-{changed}.json", make)


def prompt_file(count):
    return made(f"prompts-{count}.json", lambda path: path.write_text(json.dumps({"prompts": prompts(count)})))
