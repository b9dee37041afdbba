import goldframe
from support import write_json


def grounded(output, context):
    return output in context.extra["contexts"][0]["text"]


def test_a_stored_output_is_scored_again_once_its_contexts_have_changed():
    def scores(text, **options):
        dataset = write_json("rag.json", {"type": "rag", "items": [{"query": "q", "contexts": [{"text": text}]}]})
        run = goldframe.bench(dataset, target=lambda _input: "Lima", evaluators=[grounded], **options)
        return run.tables.scores["score"].to_list()

    assert scores("Lima", output="first.json") == [1.0]
    assert scores("Cusco", output="second.json", retry_failed="first.json") == [0.0]
