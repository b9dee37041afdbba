"""The built-in models, as one target that takes the model's name."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from goldframe.errors import TargetError, UsageError, suggest
from goldframe.model.case import Case
from goldframe.operations.running.builtin import fal, prompts
from goldframe.operations.running.builtin.context import Services
from goldframe.operations.running.builtin.providers import fal_host, find_endpoint, provider_of, read_key
from goldframe.operations.running.journal import key_of
from goldframe.operations.running.settings import TargetSettings
from goldframe.operations.running.targets import Reply

_TOKENS_PER_PRICE = 1_000_000
_OWN_PARAMETERS = ("messages", "model", "stream", "prompt")


class BuiltinModels:
    """Checks the names and keys at once, so that a fault in one shows before any call is paid for."""

    def __init__(self, settings: TargetSettings, services: Services) -> None:
        names = settings.models
        for key in _OWN_PARAMETERS:
            if key in settings.model_param:
                raise UsageError(f"--model-param cannot set '{key}', which goldframe fills in.")
        self._settings, self._services = settings, services
        self._template = prompts.PromptTemplate(settings.prompt_template) if settings.prompt_template else None
        self._image_models = [name for name in names if settings.model_url is None and fal.endpoint_of(name)]
        if 0 < len(self._image_models) < len(names):
            raise UsageError("-m names both image models and chat models. Bench each kind in a run of its own.")
        self._prices = _prices(settings.price, names, per_image=self.make_images)
        self._addresses: dict[str, str] = {}
        self._models = {name: self._image_model(name) if self.make_images else self._chat_model(name) for name in names}

    @property
    def make_images(self) -> bool:
        return bool(self._image_models)

    @property
    def version(self) -> str:
        """Changes with whatever shapes the outputs, beside the model's name."""
        addresses = sorted(set(self._addresses.values())) if self._settings.model_url else []
        return key_of(self._template and self._template.source, sorted(self._settings.model_param.items()), addresses)

    def image_type(self, cases: Sequence[Case]) -> str | None:
        """The type of the report, where the models make images."""
        if not self.make_images:
            return None
        return "img2img" if any(prompts.input_image(case.input) for case in cases) else "text2img"

    def __call__(self, input: Any, model: str | None) -> Reply:
        return self._models[str(model)](input)

    def check(self, input: Any) -> None:
        """Raises CallError for an input that no request can be made of."""
        if self._template:
            self._template.render(input)
        image = prompts.input_image(input)
        for name in self._image_models:
            fal.check_fit(name, image is not None)
        if image is not None:
            self._services.pictures.of_input(image)

    def _with_image_bytes(self, input: Any) -> Any:
        if (image := prompts.input_image(input)) is None:
            return input
        data = self._services.pictures.of_input(image)
        return {key: data if value == image and key.startswith("image") else value for key, value in input.items()}

    def _chat_model(self, name: str) -> Callable[[Any], Reply]:
        if self._settings.model_url is None and "/" not in name and not provider_of(name):
            raise UsageError(
                f"No target is set, and '{name}' is no built-in model. Name a chat model as PROVIDER/MODEL, pass "
                f"--target or --command, or choose an image model. {suggest(name, fal.ENDPOINTS)}"
            )
        endpoint = find_endpoint(name, self._settings.model_url, "model", self._services.variables)
        client, price = self._services.chat_client(endpoint), self._prices.get(name)
        self._addresses[name] = endpoint.host

        def invoke(input: Any) -> Reply:
            messages = prompts.chat_messages(self._with_image_bytes(input), self._template)
            answer = client.ask(messages, self._settings.model_param)
            cost = answer.cost_usd
            if price and answer.input_tokens is not None and answer.output_tokens is not None:
                cost = (price[0] * answer.input_tokens + price[1] * answer.output_tokens) / _TOKENS_PER_PRICE
            output = {"text": answer.text, "tool_calls": answer.tool_calls} if answer.tool_calls else answer.text
            return Reply(output, cost, answer.input_tokens, answer.output_tokens)

        return invoke

    def _image_model(self, name: str) -> Callable[[Any], Reply]:
        services, price = self._services, self._prices.get(name)
        if (key := read_key(fal.KEY_VARIABLE, services.variables)) is None:
            raise TargetError(
                f"The model {name} needs a key. Set {fal.KEY_VARIABLE} in the environment or in .env. "
                "To run your own code, pass --target or --command."
            )
        services.use_key(key, name)
        client = fal.FalClient(name, key, fal_host(services.variables), services.timeout, services.without_keys)
        services.stack.callback(client.close)

        def invoke(input: Any) -> Reply:
            prompt, image = (
                prompts.image_prompt(input, self._template),
                prompts.input_image(self._with_image_bytes(input)),
            )
            url = client.generate(prompt, image, self._settings.model_param)
            return Reply({"image_url": url}, price[0] if price else None)

        return invoke


def _prices(entries: Sequence[str], names: Sequence[str], *, per_image: bool) -> dict[str, list[float]]:
    """Each model's dollars for an image, or for a million tokens in and out."""
    prices = {}
    for entry in entries:
        name, _, amounts = entry.rpartition("=")
        if name not in names and (name or len(names) > 1):
            raise UsageError(f"--price '{entry}' must start with the name of one of the models, as in {names[0]}=...")
        try:
            price = list(map(float, amounts.split(",")))
        except ValueError:
            price = []
        if len(price) != (1 if per_image else 2) or not all(0 <= each < math.inf for each in price):
            wanted = "an image, as in 0.003" if per_image else "a million tokens in and out, as in 0.15,0.60"
            raise UsageError(f"--price '{entry}' must give the dollars for {wanted}.")
        prices[name or names[0]] = price
    return prices
