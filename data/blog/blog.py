"""An offline stand-in for a workflow that writes blog posts. Use it as `--target blog:write`."""

OPENING = "Sooner or later, {audience} run into {topic}. This post covers what matters first and what can wait."
STEPS = (
    "Start with one small example that you can check by hand, and write down what you expect to see.",
    "Change one thing at a time, so that every surprise has a single cause.",
    "Keep the examples that went wrong: they make the best tests.",
    "Once the basics hold, ask someone new to {topic} to follow your notes.",
    "Come back after a week, and remove whatever nobody needed.",
)


def write(input):
    topic, audience = input["topic"], input.get("audience", "readers")
    paragraphs = [f"## Why {topic}?", OPENING.format(topic=topic, audience=audience), "## How to begin"]
    for position, step in enumerate(STEPS):
        if position < 2 or count_words(paragraphs) < input.get("words", 80) - 10:
            paragraphs.append(step.format(topic=topic))
    if link := input.get("link"):
        paragraphs.append(f"Read more at {link}")
    title = f"A short guide to {topic} for {audience}"
    return {"title": title, "body": "\n\n".join(paragraphs) + "\n", "words": count_words(paragraphs)}


def count_words(paragraphs):
    return sum(len(paragraph.removeprefix("## ").split()) for paragraph in paragraphs)
