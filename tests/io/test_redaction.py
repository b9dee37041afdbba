import json

import polars as pl
import pytest
from hypothesis import given

from goldframe import UsageError
from goldframe.io.redaction import MARK, redactor, unfilled
from secret_samples import is_left, planted, sample_values
from yaml_values import values

redact = redactor({}).redact

# Put together here, so that no scanner takes this file for a leak.
API_KEY = "sk-" + "proj-Ab3" * 4
GOOGLE_KEY = "AIza" + "Sy1ab" * 7
JWT = ".".join(["eyJ" + "hbGciOiJIUzI1NiJ9", "eyJ" + "zdWIiOiIxIn0", "c2lnbmF0dXJlLXg"])
PEM = "-----BEGIN RSA {0}-----\nMIIEow+/x\nAb==\n-----END RSA {0}-----".format("PRIVATE KEY")


@pytest.mark.parametrize(
    "key",
    "clientSecret x-api-key X-API-KEY apikey authorization Proxy-Authorization accessToken GITHUB_TOKEN "  # noqa: SIM905
    "refresh_token db_password passwd privateKey aws_access_key_id secret_key Set-Cookie apiKeys "
    "SECRETKEY passwordhash DB_PASS FAL_KEY".split(),
)
def test_a_secret_is_known_by_its_key_in_any_spelling(key):
    value = {"a": [{key: "x"}, {key: 1234}, {key: {"b": ["y", True, None]}}]}
    clean = {"a": [{key: MARK}, {key: MARK}, {key: {"b": [MARK, True, None]}}]}
    assert redact(value, "input") == (clean, [f"input.a[0].{key}", f"input.a[1].{key}", f"input.a[2].{key}.b[0]"])


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("Use {} today.", API_KEY),
        ("line\\n{}", API_KEY),
        ("id {}", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("{}", "ghp_" + "a1" * 18),
        ("Incorrect key: {}", "r8_" + "a1" * 18),
        ("Incorrect key: {}", "xai-" + "a1" * 30),
        ("POST https://hooks.slack.com/services/{} failed", "T000/B000/" + "a1" * 12),
        ("https://x.test/?key={}&q=1", GOOGLE_KEY),
        ("session={};", JWT),
        ("curl -H 'Authorization: Bearer {}' x", "abcDEF123.456-ghi_789"),
        ("Authorization: Basic {}", "dXNlcjpwYXNz"),
        ("key:\n{}\nend", PEM),
        ("postgres://app:{}@db.test:5432/x", "p@ss:word"),
        ("https://x.test/?q=1&api_key={}&page=2", "abc"),
        ('{{"user": "a", "password": "{}"}}', "correct horse"),
        ("DB_PASSWORD={}\nPORT=1", "hunter"),
    ],
)
def test_a_secret_is_known_by_its_look(text, secret):
    assert redact(text.format(secret), "output") == (text.format(MARK), ["output"])


def test_every_kind_in_one_string_goes():
    assert redact(f"{API_KEY} and {JWT}, then {API_KEY}")[0] == f"{MARK} and {MARK}, then {MARK}"


def test_secrets_in_pairs_and_as_keys_go():
    clean, paths = redact({"headers": [{"name": "x-api-key", "value": "x"}], API_KEY: 1})
    assert clean == {"headers": [{"name": "x-api-key", "value": MARK}], f"{MARK} 2": 1}
    assert API_KEY not in str(paths)


def test_headers_listed_as_pairs_go():
    headers = [["Authorization", "Token abc"], ["x-api-key", "abc"], ["x-request-id", "abc"]]
    assert redact(headers)[0] == [["Authorization", MARK], ["x-api-key", MARK], ["x-request-id", "abc"]]


def test_ordinary_data_survives():
    value = {
        **dict.fromkeys(("max_tokens", "inputTokens", "token_count", "password_length", "costPerToken"), 12),
        **dict.fromkeys(("nextPageToken", "author", "secretary", "key", "keywords", "sort_key", "token_type"), "x"),
        "logprobs": [{"token": "The", "logprob": -0.1}],
        "tokens": ["a", "b"],
        "lists": [["password", "email"], ["cookie", "milk"], [], {"pass": 0.8, "first_pass": "draft"}],
        "texts": [
            "my-task-management-for-remote-teams",
            f"data:image/png;base64,iVBO/{GOOGLE_KEY}+w0K/{GOOGLE_KEY * 2}/Rw==",
            "sk-learn-tutorial-for-beginners-2026",
            "task-0197a1b2-0000-7000-8000-000000000001",
            "The bearer responsibilities are few. Forgot your password: click here.",
            'Here is the secret: "start small". The key: basic training.',
            "https://x.test:8080/a?mail=a@b.test&pageToken=abc123456",
            "client = Client(api_key=os.environ['KEY'], token=token)",
        ],
    }
    assert redact(value) == (value, [])


@given(values)
def test_redacting_twice_changes_nothing_more(value):
    clean, _ = redact({"v": value, "secret": value, "t": f"password='{API_KEY}' {value}"})
    assert redact(clean) == (clean, [])


def test_patterns_can_be_added_and_redaction_turned_off():
    value = {"note": "call 555-0100", "password": "x"}
    assert redactor({"redact": [r"\d{3}-\d{4}", "z*"]}).redact(value)[0] == {"note": f"call {MARK}", "password": MARK}
    assert redactor({"no_redact": True}).redact(value) == (value, [])
    with pytest.raises(UsageError, match="no regular expression"):
        redactor({"redact": ["("]})


def test_unfilled_names_the_marks_that_are_left():
    assert unfilled({"a": [f"x {MARK}", "filled"], "b": {"c": MARK}}) == ["input.a[0]", "input.b.c"]


def test_no_planted_secret_is_left_and_a_column_gives_what_its_values_give():
    secrets, values = zip(*planted(0), strict=True)
    hider = redactor({})
    clean = list(map(hider.value, values))
    assert [value for secret, value in zip(secrets, clean, strict=True) if is_left(secret, value)] == []
    assert list(map(hider.value, clean)) == clean
    column, _ = hider.column(pl.Series(list(map(json.dumps, values))), is_json=True)
    assert list(map(json.loads, column)) == clean
    texts = [value for value in values if isinstance(value, str)]
    assert hider.column(pl.Series(texts), is_json=False)[0].to_list() == list(map(hider.text, texts))


def test_the_public_samples_lose_only_their_authorization_headers(shared):
    changed = {path for _, value in sample_values(shared / "samples") for path in redact(value)[1]}
    assert changed == {"request.authorization"}


@pytest.mark.parametrize(
    "value",
    [
        {"token": "Paris"},
        {"token": "ETH", "from_token": "ERC-20", "key": "C sharp minor"},
        {"cookie": "chocolate-chip-oatmeal"},
        {"credentials": ["MD", "PhD in nursing", "ISO9001"]},
        {"key": "PROJ-1234", "keys": ["uploads/2026/06/a1b2c3d4e5.png", "getUserByIdOrNil", "2026-06-09T10:00:00Z"]},
        {"auth": "required", "pwd": "/home/ana/work2026", "secret_santa": "Ana"},
        "The primary key 550e8400-e29b-41d4-a716-446655440000 is taken. The key is internationalisation-first.",
        "Send `Authorization: Bearer YOUR_API_KEY`, or set OPENAI_API_KEY=$KEY and api_key='<your key>'.",
    ],
)
def test_an_everyday_word_hides_only_what_looks_like_a_secret(value):
    assert redact(value) == (value, [])


def test_a_known_secret_goes_whatever_it_looks_like():
    assert redactor({}).knowing("open sesame", None, "a").text("a: open sesame") == f"a: {MARK}"


@pytest.mark.parametrize("unit", ["token=", "sk-", "\\", "%25", "://a:", "Cookie: a=", "'password', '", "\x1b["])
def test_a_long_run_of_near_misses_is_searched_to_its_end(unit):
    assert API_KEY not in redact(f"{unit * 20_000} {API_KEY}")[0]
