"""An offline stand-in for a support bot. It gives the first line of help.txt whose keyword is in the question."""

from pathlib import Path


def answer(question):
    for line in Path(__file__).with_name("help.txt").read_text(encoding="utf-8").splitlines():
        keyword, _, reply = line.partition(": ")
        if keyword in question.lower():
            return reply
    return "Sorry, I do not know."
