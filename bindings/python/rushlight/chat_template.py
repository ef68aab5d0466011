"""Jinja chat templates."""

from . import _core
from ._values import to_json


class ChatTemplate:
    """A Jinja chat template, which renders as it does in Hugging Face `transformers`."""

    def __init__(self, source: str) -> None:
        if not isinstance(source, str):
            raise _core.Error(f"a chat template must be a str, not {type(source).__name__}")
        # A lone surrogate passes here, to be refused with its offset.
        self._native = _core.ChatTemplate(source.encode(errors="surrogatepass"))

    def render(self, /, **variables: object) -> str:
        """The prompt for `messages`, `tools`, `add_generation_prompt` or any other JSON values."""
        return self._native.render(to_json(variables, "a chat template's variables").encode())
