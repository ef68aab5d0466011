"""Jinja chat templates."""

import json

from . import _core


class ChatTemplate:
    """A Jinja chat template, which renders as it does in Hugging Face `transformers`."""

    def __init__(self, source: str) -> None:
        if not isinstance(source, str):
            raise _core.Error(f"a chat template must be a str, not {type(source).__name__}")
        # A lone surrogate passes here, to be refused with its offset.
        self._native = _core.ChatTemplate(source.encode(errors="surrogatepass"))

    def render(self, /, **variables: object) -> str:
        """The prompt for `messages`, `tools`, `add_generation_prompt` or any other JSON values."""
        try:
            document = json.dumps(variables, ensure_ascii=False, allow_nan=False).encode()
        except (TypeError, ValueError, RecursionError) as error:
            raise _core.Error(f"a chat template's variables must be JSON values: {error}") from error
        return self._native.render(document)
