"""Jinja chat templates."""

from . import _core
from ._values import to_json, to_utf8


class ChatTemplate:
    """A Jinja chat template, which renders as it does in Hugging Face `transformers`."""

    def __init__(self, source: str) -> None:
        self._native = _core.ChatTemplate(to_utf8(source, "a chat template"))

    def render(self, /, **variables: object) -> str:
        """The prompt for `messages`, `tools`, `add_generation_prompt` or any other JSON values."""
        return self._native.render(to_json(variables, "a chat template's variables").encode())
