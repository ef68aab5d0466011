"""Times constrained against free generation, per token, and prints a table."""

import argparse
import json
import re
from collections.abc import Callable
from statistics import median
from typing import Any, NamedTuple

import rushlight as rl
from compare import row, table
from models import REAL, model_file

TEXT = "Ana Berg, 31, is a pilot in Oslo. Boris Lund, 58, is a baker in Bergen."
FIELDS = {
    "full_name": {"type": "string"},
    "age_in_years": {"type": "integer"},
    "occupation": {"enum": ["pilot", "baker", "nurse"]},
    "home_city": {"type": "string"},
}
PERSON = {"type": "object", "properties": FIELDS, "required": list(FIELDS), "additionalProperties": False}
PEOPLE = {"type": "array", "items": PERSON, "minItems": 2, "maxItems": 2}
PROSE = r"([A-Z][a-z ,]{20,120}\. ){3}"


class Task(NamedTuple):
    request: str
    options: dict[str, Any]
    is_valid: Callable[[rl.Reply], object]


TASKS = {
    "JSON Schema": Task(
        f"List these people as JSON, with {', '.join(FIELDS)}.",
        {"json_schema": PEOPLE},
        lambda reply: [set(person) for person in reply.parsed or []] == [set(FIELDS)] * 2,
    ),
    "Any JSON object": Task(
        "Give these facts as one JSON object.",
        {"json_schema": {"type": "object"}},
        lambda reply: isinstance(reply.parsed, dict),
    ),
    "Regex": Task(
        "Write a story about them.", {"regex": PROSE}, lambda reply: re.fullmatch(PROSE, reply.text)
    ),
    "Tool call": Task(
        "Save the first person.",
        {"tools": [{"name": "save_person", "parameters": PERSON}], "tool_choice": "save_person"},
        lambda reply: (
            [set(json.loads(c["function"]["arguments"])) for c in reply.tool_calls] == [set(FIELDS)]
        ),
    ),
}


def milliseconds(reply: rl.Reply) -> float:
    return 1000 * reply.usage.completion_seconds / (reply.usage.completion_tokens - 1)


def cells(model: rl.LanguageModel, name: str, rounds: int, tokens: int) -> list[object]:
    """The free side continues the same prompt for as many tokens. No run drafts from an earlier one."""
    task = TASKS[name]
    messages = [{"role": "user", "content": f"{TEXT}\n\n{task.request}"}]
    prompt = model.render(messages, **task.options)
    bound, free = [], []
    for index in range(rounds):
        key = f"{name} {index}"
        bound.append(model.chat(messages, max_tokens=tokens, cache_key=key, **task.options))
        count = bound[-1].usage.completion_tokens
        free.append(model.complete(prompt, max_tokens=count, ignore_eos=True, cache_key=f"{key} free"))
    ours, plain = median(map(milliseconds, bound)), median(map(milliseconds, free))
    valid = "yes" if all(map(task.is_valid, bound)) else f"no: {bound[0].finish_reason}"
    return [count, f"{plain:.2f}", f"{ours:.2f}", f"**{plain / ours:.2f}x**", valid]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=REAL, default="SmolLM2-1.7B")
    parser.add_argument("--type", default="Q4_K_M", help="of the weights")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tokens", type=int, default=160, help="the most in a reply")
    parser.add_argument("--draft", action=argparse.BooleanOptionalAction, default=True, help="on both sides")
    arguments = parser.parse_args()
    model = rl.LanguageModel(model_file(arguments.model, arguments.type), draft=arguments.draft, seed=1)
    print(*table("Constraint", "Tokens", "Free, ms a token", "Constrained", "Speed-up", "Valid"), sep="\n")
    for name in TASKS:
        print(row(name, *cells(model, name, arguments.rounds, arguments.tokens)), flush=True)


if __name__ == "__main__":
    main()
