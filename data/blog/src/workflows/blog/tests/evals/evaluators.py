from goldframe import Verdict, evaluator


@evaluator
def mentions_keywords(input, output, context):
    keywords = context.ground_truth.get("keywords", [input["topic"]])
    missing = [word for word in keywords if word.lower() not in output["body"].lower()]
    if not missing:
        return Verdict.pass_()
    reason = f"The post never mentions {', '.join(missing)}."
    return Verdict.fail(reason) if missing == keywords else Verdict.partial(0.5, reason)


@evaluator(criticality="informational", interpret={"type": "number", "pass": 0.9, "partial": 0.7})
def short_sentences(output):
    sentences = [part for part in output["body"].split(".") if part.strip()]
    short = [sentence for sentence in sentences if len(sentence.split()) <= 20]
    return Verdict.score(round(len(short) / len(sentences), 2), f"{len(short)} of {len(sentences)} are short.")
