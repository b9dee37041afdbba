"""What the built-in models and judges of one run share."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

from goldframe.io.redaction import Secrets
from goldframe.operations.running.builtin.chat import ChatClient
from goldframe.operations.running.builtin.pictures import Pictures
from goldframe.operations.running.builtin.providers import Endpoint
from goldframe.operations.running.pacing import Pacer


@dataclass
class Services:
    """``variables`` is the environment. ``stack`` closes the clients, and ``paid`` names the models that cost money."""

    variables: Mapping[str, str]
    secrets: Secrets
    pacer: Pacer
    pictures: Pictures
    timeout: float
    stack: ExitStack
    paid: list[str] = field(default_factory=list)
    _keys: list[str] = field(default_factory=list)

    def chat_client(self, endpoint: Endpoint) -> ChatClient:
        self.use_key(endpoint.key, endpoint.name)
        return self.stack.enter_context(closing(ChatClient(endpoint, self.timeout, self.without_keys)))

    def use_key(self, key: str | None, model: str) -> None:
        """Notes that a model is called with a key, which is to be hidden wherever it turns up."""
        if key:
            self.secrets.know(key)
            self._keys.append(key)
            self.paid.append(model)

    def without_keys(self, text: str) -> str:
        """A service's message without secrets. The run's own keys go even under --no-redact."""
        return self.secrets.redactor.text(Secrets({}).redactor.knowing(*self._keys).text(text))
