"""Finds the address and the key of a model that is called over OpenAI's chat protocol."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from goldframe.errors import TargetError, UsageError

Role = Literal["model", "judge"]


@dataclass(frozen=True)
class Provider:
    """A service of chat models. ``bare_names`` matches the models that may be named without it."""

    url: str | None
    key_variable: str | None = None
    bare_names: str = "(?!)"
    scheme: str = "Bearer"


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY", r"gpt|o\d"),
    "gemini": Provider("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "gemini"),
    "anthropic": Provider("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "claude"),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "fal": Provider("https://{fal_host}/openrouter/router/openai/v1", "FAL_KEY", scheme="Key"),
    "ollama": Provider("http://localhost:11434/v1"),
    "lmstudio": Provider("http://localhost:1234/v1"),
    "local": Provider(None),
}

_DEFAULT_JUDGE = "gemini-2.5-flash"


@dataclass(frozen=True)
class Endpoint:
    """Where a model is served. ``name`` is the user's for it, and ``model`` the server's."""

    name: str
    model: str
    url: str
    key_variable: str
    key: str | None = field(repr=False)
    scheme: str = "Bearer"

    @property
    def host(self) -> str:
        """What messages call the server: no path, and no password."""
        return urlsplit(self.url).netloc.rpartition("@")[2]


def provider_of(name: str) -> str | None:
    """The provider that a model's name gives, as a prefix or by how it starts."""
    prefix, slash, _ = name.partition("/")
    if slash:
        return prefix if prefix in PROVIDERS else None
    return next((key for key, provider in PROVIDERS.items() if re.match(provider.bare_names, name)), None)


def find_endpoint(name: str, url: str | None, role: Role, variables: Mapping[str, str]) -> Endpoint:
    """The endpoint of a model, at the user's ``url`` if there is one.

    A provider's key goes to that ``url`` only where the name spells the provider out, as in ``openai/gpt-4o``.
    """
    known = provider_of(name) if url is None or "/" in name else None
    provider = PROVIDERS[known or "local"]
    model = name.removeprefix(f"{known}/") if known else name
    if known == "fal" and "/" not in model:  # fal's router wants the maker's name in front.
        maker = provider_of(model)
        model = f"{'google' if maker == 'gemini' else maker}/{model}" if maker else model
    address = url or (known and _address_of(known, variables))
    if not (address and model):
        named = ", ".join(key for key, each in PROVIDERS.items() if each.url)
        raise UsageError(
            f"There is no server for the {role} '{name}'. Write it as PROVIDER/MODEL, where the provider is one of "
            f"{named}, or give its address with --{role}-url."
        )
    _check_address(address, f"--{role}-url" if url else f"{str(known).upper()}_BASE_URL")
    own_variable = f"GOLDFRAME_{role.upper()}_API_KEY"
    uses_own = (url and variables.get(own_variable)) or not provider.key_variable
    key_variable = own_variable if uses_own else str(provider.key_variable)
    key = read_key(key_variable, variables) if url or provider.key_variable else None
    if provider.key_variable and not (key or url):
        raise TargetError(f"The {role} {name} needs a key. Set {key_variable} in the environment or in .env.")
    return Endpoint(name, model, address, key_variable, key, provider.scheme)


def default_judge(url: str | None, variables: Mapping[str, str]) -> str:
    """evaly's choice: Gemini, or Gemini through fal where only fal's key is set."""
    if url is not None:
        raise UsageError("--judge-url needs --judge, to name the model at that address.")
    for provider in ("gemini", "fal"):
        if variables.get(str(PROVIDERS[provider].key_variable)):
            return f"{provider}/{_DEFAULT_JUDGE}"
    raise TargetError(
        "A judge is needed. Name one with --judge PROVIDER/MODEL, or set GEMINI_API_KEY or FAL_KEY for the default, "
        f"{_DEFAULT_JUDGE}. To score with your own code, pass --evaluators."
    )


def read_key(variable: str, variables: Mapping[str, str]) -> str | None:
    """A key without the white space around it. One that no header can hold is refused, before a library quotes it."""
    key = variables.get(variable, "").strip()
    if key and not re.fullmatch(r"[!-~]+", key):
        raise TargetError(f"{variable} holds a space, a line break or a letter beyond ASCII. Copy the key again.")
    return key or None


def fal_host(variables: Mapping[str, str]) -> str:
    """The host of fal's models, by the variable that its SDK reads."""
    return variables.get("FAL_RUN_HOST") or "fal.run"


def _address_of(provider: str, variables: Mapping[str, str]) -> str | None:
    if address := variables.get(f"{provider.upper()}_BASE_URL"):
        # Anthropic's own SDK reads this variable too, and adds the version itself.
        lacks_version = provider == "anthropic" and not address.rstrip("/").endswith("/v1")
        return address.rstrip("/") + "/v1" if lacks_version else address
    usual = PROVIDERS[provider].url
    return usual and usual.format(fal_host=fal_host(variables))


def _check_address(address: str, origin: str) -> None:
    try:
        parts = urlsplit(address)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and address.isprintable()
    except ValueError:
        is_usable = False
    if not is_usable:
        raise UsageError(f"{origin} is no web address. Write it as in http://localhost:8000/v1.")
