"""What the built-in models and judges of one run share."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cached_property

from goldframe.io.redaction import Secrets, redactor
from goldframe.operations.running.builtin.chat import ChatClient
from goldframe.operations.running.builtin.pictures import Pictures
from goldframe.operations.running.builtin.providers import Endpoint
from goldframe.operations.running.pacing import Pacer


@dataclass
class Services:
    """The clients, keys and rate limit of one run.

    ``stack`` closes the clients. ``paid`` names the models that cost money, ``judged`` the judge's dimensions.
    """

    read_variables: Callable[[], Mapping[str, str]]
    secrets: Secrets
    pacer: Pacer
    pictures: Pictures
    timeout: float
    stack: ExitStack
    paid: list[str] = field(default_factory=list)
    judged: list[str] = field(default_factory=list)
    is_used: bool = False
    _keys: list[str] = field(default_factory=list)

    @cached_property
    def variables(self) -> Mapping[str, str]:
        return self.read_variables()

    def chat_client(self, endpoint: Endpoint) -> ChatClient:
        self.use_key(endpoint.key, endpoint.name)
        return self.stack.enter_context(closing(ChatClient(endpoint, self.timeout, self.without_keys)))

    def use_key(self, key: str | None, model: str) -> None:
        """Notes that a model will be called. Its key, if it has one, is to be hidden wherever it turns up."""
        self.is_used = True
        if key:
            self.secrets.know(key)
            self._keys.append(key)
            self.paid.append(model)

    def without_keys(self, text: str) -> str:
        """A service's message without secrets. The run's own keys go even under --no-redact."""
        return self.secrets.redactor.text(redactor({}).knowing(*self._keys).text(text))
