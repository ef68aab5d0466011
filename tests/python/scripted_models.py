"""Models that recite a script, at any split into tokens and under any chat template.

Each is a GPT-2 whose one layer does nothing. A token's embedding is a random code, and a position's is a
much longer copy of the code of the token that is to follow it. So the product needs no hook for tests.
"""

import itertools
import json
import re

import numpy as np
from safetensors.numpy import save_file

import rushlight as rl

WIDTH, CONTEXT = 128, 8192
END = "</s>"
HELLO = [{"role": "user", "content": "Hello"}]
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
THINKING = CHATML + "{% if enable_thinking %}<think>\n{% endif %}"

# What real vocabularies have as control tokens. Others, such as <think>, are ordinary text.
CONTROL = re.compile(r'(<\|[\w/"]+\|?>|<\w+\|>|<｜[^｜]+｜>|\[/?[A-Z_]{4,}\]|</?s>)')

# GPT-2's vocabulary spells each byte as a visible character.
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_SPELLINGS = {byte: chr(byte) for byte in _VISIBLE} | {
    byte: chr(256 + index) for index, byte in enumerate(sorted(set(range(256)) - set(_VISIBLE)))
}


def whole(text):
    """As few pieces as control tokens allow."""
    return [piece for piece in CONTROL.split(text) if piece]


def bytewise(text):
    """As many."""
    return [
        piece
        for part in whole(text)
        for piece in ([part] if CONTROL.fullmatch(part) else [bytes([byte]) for byte in part.encode()])
    ]


def every_split(text):
    """Each way to cut the text in two, even inside a marker or a character."""
    data = text.encode()
    return [[data[:cut], data[cut:]] for cut in range(1, len(data))]


class Stage:
    """Makes scripted models with one template. A piece is text or bytes, and a script ends with the turn."""

    def __init__(self, folder, template=CHATML):
        self._folders = (folder / f"scripted-{index}" for index in itertools.count())
        self._template = template
        self._control = list(dict.fromkeys([END, "<s>", *CONTROL.findall(template)]))
        self._scripts = {}
        self.folder = None  # Of the latest model.

    def add(self, pieces, messages=HELLO, **options):
        """Scripts the reply to this request, or to any other with as many tokens."""
        self._control += [p for p in dict.fromkeys(pieces) if _is_control(p) and p not in self._control]
        probe = self.load().chat(messages, **options | {"max_tokens": 1})
        self._scripts[probe.usage.prompt_tokens] = pieces
        return self

    def chat(self, pieces, messages=HELLO, **options):
        """The reply of a model that tries to write `pieces`, once its deltas are seen to add up to it."""
        self._scripts = {}
        return finish(self.add(pieces, messages, **options).load().chat_stream(messages, **options))

    def complete_each(self, scripts, prompt_end="", **options):
        """The same for many scripts, as completions of ever longer prompts."""
        starts = list(itertools.accumulate((len(script) + 1 for script in scripts), initial=64))
        self._scripts = dict(zip(starts, scripts, strict=False))
        model = self.load()
        tail = model.tokenizer.encode(prompt_end)
        prompts = [[1] * (start - len(tail)) + tail for start in self._scripts]
        return [finish(model.complete_stream(prompt, as_chat=True, **options)) for prompt in prompts]

    def load(self, **options):
        self.folder = next(self._folders)
        self.folder.mkdir(parents=True)
        pieces = itertools.chain(*self._scripts.values())
        spellings = [*self._control, *_SPELLINGS.values(), *map(self._spell, pieces)]
        vocabulary = {spelling: token for token, spelling in enumerate(dict.fromkeys(spellings))}
        following = np.zeros(CONTEXT, int)
        for start, script in self._scripts.items():
            following[start - 1 : start - 1 + len(script)] = [vocabulary[self._spell(p)] for p in script]
        _write_weights(self.folder, len(vocabulary), following)
        _write_tokenizer(self.folder, vocabulary, self._control, self._template)
        return rl.LanguageModel(self.folder, **{"threads": 1, "temperature": 0, "max_tokens": 600} | options)

    def _spell(self, piece):
        if piece in self._control:
            return piece
        return "".join(_SPELLINGS[byte] for byte in (piece.encode() if isinstance(piece, str) else piece))


def finish(stream):
    deltas = list(stream)
    reply = stream.finish()
    for field in ("text", "reasoning", "raw_text"):
        assert "".join(getattr(delta, field) for delta in deltas) == getattr(reply, field)
    calls = []
    for piece in itertools.chain(*(delta.tool_calls for delta in deltas)):
        index = piece.pop("index")
        if "id" in piece:
            calls.append(piece)
        else:
            calls[-1]["function"]["arguments"] += piece["function"]["arguments"]
        assert index == len(calls) - 1
    cut_short = reply.finish_reason == "length" and len(calls) > len(reply.tool_calls)
    assert (calls[:-1] if cut_short else calls) == reply.tool_calls
    return reply


def calls_of(reply):
    return [(c["function"]["name"], json.loads(c["function"]["arguments"])) for c in reply.tool_calls]


def _is_control(piece):
    return isinstance(piece, str) and CONTROL.fullmatch(piece)


def _write_weights(folder, size, following):
    codes = np.random.default_rng(0).choice(np.float16([-1, 1]), (size, WIDTH))
    tensors = {"wte.weight": codes, "wpe.weight": (100 * codes)[following]}
    for name in ("h.0.ln_1", "h.0.ln_2", "ln_f"):
        tensors[f"{name}.weight"] = np.ones(WIDTH, np.float16)
        tensors[f"{name}.bias"] = np.zeros(WIDTH, np.float16)
    for name, outputs in {"attn.c_attn": 3, "attn.c_proj": 1, "mlp.c_fc": 1, "mlp.c_proj": 1}.items():
        tensors[f"h.0.{name}.weight"] = np.zeros((WIDTH, outputs * WIDTH), np.float16)
        tensors[f"h.0.{name}.bias"] = np.zeros(outputs * WIDTH, np.float16)
    save_file(tensors, folder / "model.safetensors")
    config = {"model_type": "gpt2", "architectures": ["GPT2LMHeadModel"], "vocab_size": size}
    config |= {"n_embd": WIDTH, "n_inner": WIDTH, "n_layer": 1, "n_head": 2, "n_positions": CONTEXT}
    (folder / "config.json").write_text(json.dumps(config | {"eos_token_id": 0}))


def _write_tokenizer(folder, vocabulary, control, template):
    """With no merges, a prompt is spelt in bytes whatever the scripts have added."""
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False) | {"special": True}
    tokenizer = {
        "added_tokens": [{"id": vocabulary[marker], "content": marker, **flags} for marker in control],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
    }
    config = {"bos_token": "<s>", "eos_token": END, "add_bos_token": False, "chat_template": template}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
