import json
import socket
from pathlib import Path

import pytest

import goldframe
from operations.running.project import write
from operations.running.providers import (  # noqa: F401
    KEY,
    Provider,
    Reply,
    completion,
    failure,
    fal_fixture,
    png,
    provider_fixture,
)
from support import read_json, write_json

CHAT = "bench --dataset qa.csv -m openai/small --score exact_match -o report.json -y"
IMAGES = "bench --dataset set.json -m flux-schnell -o report.json -y"

pytestmark = pytest.mark.usefixtures("provider")


@pytest.fixture(autouse=True)
def _datasets():
    write("qa.csv", "question,answer\nlima,LIMA\noslo,Bergen\n")
    write_json("set.json", [{"prompt": "A mug"}])


def rows(query):
    return goldframe.load("report.json").sql(query).rows()


def everything_written():
    return "".join(path.read_text(errors="replace") for path in Path().rglob("*") if path.is_file())


def test_evalys_example_runs_with_only_a_key_and_a_host(cli, fal):
    check = "bench -m flux-schnell --dataset sneakers.json --check-expected -y"
    for line in (
        'dataset create -n sneakers -d "Product photo test set"',
        'dataset add sneakers.json --prompt "White sneakers on marble" -m category=footwear'
        " -e visual_quality:4.5 -e prompt_adherence:4.0",
        "bench -m flux-schnell --dataset sneakers.json -o report.json -y",
        check,
        "dataset from-bench report.json --min-score 4.0 -o golden.json",
    ):
        assert (ran := cli(line)).code == 0, ran
    assert read_json("golden.json")["items"][0]["expected"]["overall"] == 4.6
    made, fetched, judged = fal.requests[:3]
    assert (made.path, made.body) == ("/fal-ai/flux/schnell", {"prompt": "White sneakers on marble"})
    assert (judged.path, judged.body["model"]) == (
        "/openrouter/router/openai/v1/chat/completions",
        "google/gemini-2.5-flash",
    )
    assert [each.headers.get("authorization") for each in (made, fetched, judged)] == [f"Key {KEY}", None, f"Key {KEY}"]
    assert "data:image/png;base64," in str(judged.body)
    assert "5e1f5e1f" not in str(judged.body) + everything_written()
    fal.score = 3
    assert cli(check).code == 1


def test_a_chat_model_is_scored_and_its_tokens_and_cost_are_recorded(cli, provider):
    ran = cli(CHAT, "--price", "1,10", "--model-param", "temperature=0", "--label", "commit=4f2a")
    assert (ran.code, "question" in ran.err) == (0, True)
    assert rows("select output->>'$', overall, input_tokens, output_tokens, cost_usd from results") == [
        ("LIMA", 1, 12, 3, 42e-6),
        ("OSLO", 0, 12, 3, 42e-6),
    ]
    first = provider.requests[0]
    assert first.body == {"model": "small", "temperature": 0, "messages": [{"role": "user", "content": "lima"}]}
    assert first.headers["authorization"] == f"Bearer {KEY}"
    facts = read_json("report.json")
    assert (facts["labels"], facts["evaluators"]) == ({"commit": "4f2a"}, {"exact_match": "builtin-1"})


def test_a_providers_own_price_is_recorded(cli, provider):
    provider.replies += [completion("a", usage={"cost": 0.5}), completion("b", usage={"cost": -1})]
    cli(CHAT)
    assert rows("select cost_usd from results") == [(0.5,), (None,)]


@pytest.mark.parametrize(
    ("input", "template", "sent"),
    [
        ("Hi {{ 6 * 7 }}", "Say: {{ question }}", [("user", "Say: Hi {{ 6 * 7 }}")]),
        ("Hi", "Be brief.\n", [("system", "Be brief."), ("user", "Hi")]),
        ({"question": "Which?", "options": ["a", "b"]}, None, [("user", 'question: Which?\noptions: ["a","b"]')]),
        ({"q": "Which?", "options": ["a", "b"]}, "{{ q }} {{ options | join('/') }}", [("user", "Which? a/b")]),
        (
            [{"role": "system", "content": "S"}, {"role": "user", "content": "U"}],
            None,
            [("system", "S"), ("user", "U")],
        ),
    ],
)
def test_the_whole_input_reaches_the_model(provider, input, template, sent):
    template = template and write("prompt.txt", template)
    goldframe.bench([{"input": input}], model="ollama/m", score="valid_json", prompt_template=template)
    assert [tuple(message.values()) for message in provider.requests[0].body["messages"]] == sent


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--prompt-template typo.txt", "'qestion' is undefined"),
        ("--prompt-template braces.txt", "Write it as {{ input }}"),
        ("-m flux-shnell", "Did you mean 'flux-schnell'?"),
        ("-m gemini/x", "Set GEMINI_API_KEY"),
        ("-m flux-dev", "both image models and chat models"),
        ("--model-url localhost:80", "no web address"),
        ("--price 3", "a million tokens in and out"),
        ("--score exact", "no built-in scorer 'exact'"),
        ("--score faithfulness", "A judge is needed"),
        ("--rpm 0", "--rpm is 0"),
        ("--stop-early", "need --check-expected"),
    ],
)
def test_settings_are_checked_before_any_call(cli, provider, flags, message):
    write("typo.txt", "{{ qestion }}")
    write("braces.txt", "Answer {input}")
    ran = cli(f"{CHAT} {flags}")
    assert (ran.code, provider.requests) == (2, [])
    assert message in ran.err


def test_paid_calls_need_a_yes_and_a_free_server_does_not(cli, provider):
    ran = cli(CHAT.removesuffix(" -y"))
    assert (ran.code, provider.requests, "Pass --yes" in ran.err) == (2, [], True)
    assert cli("bench --dataset qa.csv -m ollama/small --score exact_match").code == 0


def test_a_dataset_never_chooses_the_service(cli, provider):
    write_json("set.json", {"source_model": "openai/dear", "items": [{"prompt": "a"}]})
    ran = cli("bench --dataset set.json --score valid_json -y")
    assert (ran.code, provider.requests, "-m openai/dear" in ran.err) == (2, [], True)


@pytest.mark.parametrize(
    ("model", "sent_as", "key"),
    [("Maker/Small", "Maker/Small", None), ("gpt-oss", "gpt-oss", None), ("openai/small", "small", f"Bearer {KEY}")],
)
def test_a_key_goes_to_an_address_only_if_its_provider_is_named(cli, monkeypatch, model, sent_as, key):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: private")
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "admin-key-1234")
    with Provider() as own:
        assert cli("bench --dataset qa.csv --score exact_match -y -m", model, "--model-url", own.url).code == 0
    first = own.requests[0]
    assert (first.body["model"], first.headers.get("authorization")) == (sent_as, key)
    assert ("x-gateway-key" in first.headers) == bool(key)


def test_a_redirect_is_not_followed(cli, provider):
    with Provider() as other:
        provider.replies.append(Reply(307, {}, {"location": f"{other.url}/chat/completions"}))
        assert (cli(CHAT).code, other.requests) == (2, [])


def test_settings_may_stand_in_the_project_and_its_address_serves_only_its_model(cli, provider):
    write("app/prompts/ask.txt", "{{ input }}?")
    with Provider() as own:
        table = (
            f"model = 'local/m'\nmodel-url = '{own.url}'\nprompt_template = 'prompts/ask.txt'\nscore = 'levenshtein'"
        )
        write("app/pyproject.toml", f"[tool.goldframe.bench]\n{table}")
        assert cli("bench --dataset qa.csv --project app --json").json["report"].startswith("app/.goldframe/")
        assert cli("bench --dataset qa.csv --project app -m openai/small -y").code == 0
    assert [each.body["messages"][0]["content"] for each in own.requests] == ["lima?", "oslo?"]
    assert len(provider.requests) == 2


@pytest.mark.parametrize("line", [CHAT, IMAGES])
@pytest.mark.parametrize(
    "fault", [failure(429), failure(503), Reply(body={"choices": []}, cut=True), Reply(body=b"<html>")]
)
def test_a_passing_fault_is_retried(cli, provider, fal, line, fault):
    server = provider if line == CHAT else fal
    server.replies += [fault, fault]
    assert (cli(line).code, server.replies) == (0, [])


@pytest.mark.parametrize("line", [CHAT, IMAGES])
def test_retry_after_is_honoured(cli, provider, fal, line):
    server = provider if line == CHAT else fal
    server.replies.append(failure(429, retry_after=0.4))
    assert cli(line).code == 0
    assert server.requests[1].at - server.requests[0].at >= 0.4


def test_the_rate_limit_spaces_the_calls(cli, provider):
    cli(CHAT, "--rpm", 600, "--repeat", 3)
    assert provider.requests[5].at - provider.requests[1].at >= 0.3


@pytest.mark.parametrize(("flags", "tries"), [("", 6), ("--retries 1", 2)])
def test_a_call_that_keeps_failing_fails_alone_and_can_be_made_later(cli, provider, flags, tries):
    provider.replies += [failure(503)] * tries
    assert (cli(f"{CHAT} {flags}").code, len(provider.requests)) == (1, tries + 1)
    assert rows("select status from results") == [("failed",), ("success",)]
    provider.requests.clear()
    assert (cli(CHAT, "--retry-failed", "report.json", "--force").code, len(provider.requests)) == (0, 1)
    assert rows("select overall, input_tokens from results") == [(1, 12), (0, 12)]


@pytest.mark.parametrize("line", [CHAT, IMAGES, f"{CHAT} --no-redact"])
@pytest.mark.parametrize(
    "refusal",
    [
        failure(401, f"Wrong key {KEY}"),
        failure(400, "API key not valid. Please pass a valid API key."),
        failure(404),
        failure(429, code="insufficient_quota"),
    ],
)
def test_a_refused_key_or_model_stops_the_run_at_the_first_call(cli, provider, fal, line, refusal):
    server = fal if line == IMAGES else provider
    server.replies.append(refusal)
    ran = cli(line, "--repeat", 5)
    assert (ran.code, len(server.requests), Path("report.json").exists()) == (2, 1, False)
    assert KEY not in ran.err + everything_written()


def test_a_server_that_is_down_stops_the_run(cli):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        ran = cli(CHAT, "--model-url", f"http://127.0.0.1:{unanswered.getsockname()[1]}/v1")
    assert (ran.code, "Cannot reach 127.0.0.1" in ran.err) == (2, True)


def test_a_refusal_is_an_answer_and_a_bad_request_fails_its_case_once(cli, provider):
    provider.replies += [
        completion(None, refusal="I cannot help."),
        failure(400, "Too long"),
        completion(None, "content_filter"),
    ]
    assert cli(CHAT, "--repeat", 2, "--concurrency", 1).code == 1
    assert rows("select status, overall from results") == [
        ("success", 0),
        ("failed", None),
        ("failed", None),
        ("success", 0),
    ]
    assert len(provider.requests) == 4


@pytest.mark.parametrize(("model", "key"), [("flux-kontext", "image_url"), ("seedream-edit", "image_urls")])
def test_an_input_images_address_is_passed_on_and_never_fetched(cli, provider, fal, model, key):
    address = f"{provider.origin}/media/mug.png"
    write_json("set.json", [{"image_url": address, "instruction": "Add steam"}])
    assert cli("bench --dataset set.json -o report.json -y --price 0.04 -m", model).code == 0
    assert fal.requests[0].body == {"prompt": "Add steam", key: [address] if key == "image_urls" else address}
    assert (provider.requests, len(fal.judged), rows("select cost_usd from results")) == ([], 4, [(0.04,)])


@pytest.mark.parametrize(("image", "code"), [("mug.png", 0), ("qa.csv", 2), ("../outside.png", 2)])
def test_only_an_image_in_the_project_is_uploaded(cli, fal, image, code):
    for name in ("mug.png", "../outside.png"):
        Path(name).write_bytes(png())
    write_json("set.json", [{"image_url": image, "instruction": "Add steam"}])
    assert cli("bench --dataset set.json -m flux-kontext -y").code == code
    assert ("data:image/png" in json.dumps([each.body for each in fal.requests[:1]])) == (code == 0)


def test_an_image_dataset_gets_the_dimensions_that_it_asks_for_and_expects(cli, fal):
    write_json("set.json", [{"prompt": "A sign that says OPEN", "expected": {"artifact_detection": 4}}])
    judged = ["visual_quality", "prompt_adherence", "text_rendering", "artifact_detection"]
    assert list(cli(IMAGES, "--json").json["summary"]["flux-schnell"]["dimension_averages"]) == judged
    assert len([each for each in fal.requests if each.path.startswith("/media/")]) == 1
    assert cli(IMAGES, "--force", "-d", "visual_quality").code == 0
    assert rows("select dimension from scores") == [("visual_quality",)]
