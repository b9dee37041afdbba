"""A loopback server that answers as OpenAI's chat API and fal's image API do, for the real SDKs to call."""

import datetime
import io
import ipaddress
import json
import os
import ssl
import sys
import threading
import time
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from PIL import Image

from goldframe.operations.running import pacing
from goldframe.operations.running.builtin.providers import PROVIDERS

KEY = "plain-words-7f3a91"


@dataclass
class Reply:
    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)
    cut: bool = False


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    at: float

    @property
    def is_for_judge(self):
        return "You grade" in str(self.body.get("messages", [""])[0])


def completion(content, finish_reason="stop", usage=None, **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish_reason,
    }
    usage = {"prompt_tokens": 12, "completion_tokens": 3, "total_tokens": 15, **(usage or {})}
    return Reply(body={"id": "c", "object": "chat.completion", "created": 1, "choices": [choice], "usage": usage})


def failure(status, message="Try later", code=None, **headers):
    return Reply(status, {"error": {"message": message, "code": code}}, headers)


@cache
def png():
    Image.new("RGB", (4, 4), "white").save(data := io.BytesIO(), "PNG")
    return data.getvalue()


class Provider(ThreadingHTTPServer):
    """The model repeats the last message in capitals and the judge gives `score`, after `replies` and `verdicts`."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.host = f"127.0.0.1:{self.server_port}"
        self.origin = f"http{'s' if tls else ''}://{self.host}"
        self.url = f"{self.origin}/v1"
        self.requests, self.replies, self.verdicts, self.score = [], [], [], 1
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def judged(self):
        return [request for request in self.requests if request.is_for_judge]

    def verdict(self):
        return completion(json.dumps({"reason": "It looks right.", "score": self.score}))

    def answer(self, request):
        self.requests.append(request)
        if request.path.startswith("/media/"):
            return Reply(body=png())
        if queued := self.verdicts if request.is_for_judge else self.replies:
            return queued.pop(0)
        if request.is_for_judge:
            return self.verdict()
        if request.path.endswith("/chat/completions"):
            return completion(str(request.body["messages"][-1]["content"]).upper())
        url = f"{self.origin}/media/{len(self.requests)}.png?X-Amz-Signature={'5e1f' * 16}"
        return Reply(body={"images": [{"url": url, "content_type": "image/png"}], "seed": 1})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.answer(Request(self.path, headers, body, time.monotonic()))
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"content_type": "application/json", "content_length": len(data), **reply.headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if reply.cut else data)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture(name="provider")
def provider_fixture(monkeypatch):
    """Every provider's address points at this server, and only OpenAI's key is set."""
    for name in list(os.environ):
        if name.upper().startswith((*map(str.upper, PROVIDERS), "GOLDFRAME_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(pacing, "FIRST_DELAY_SECONDS", 0.001)
    with Provider() as server:
        for name in PROVIDERS.keys() - {"fal"}:
            monkeypatch.setenv(f"{name.upper()}_BASE_URL", server.url)
        monkeypatch.setenv("FAL_RUN_HOST", server.host)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server


@pytest.fixture(name="fal")
def fal_fixture(provider, monkeypatch, tmp_path_factory):
    """fal's SDK speaks only HTTPS, and reads its host when it is imported."""
    certificate = _self_signed(tmp_path_factory.mktemp("tls") / "loopback.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    for name in [name for name in sys.modules if name.startswith("fal_client")]:
        del sys.modules[name]
    with Provider(tls) as server:
        server.score = 4.6
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        monkeypatch.setenv("FAL_RUN_HOST", server.host)
        monkeypatch.setenv("FAL_KEY", KEY)
        yield server


def _self_signed(path):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "loopback")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    return path
