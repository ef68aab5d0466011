"""Constraints in generation. The constraints themselves have tests of their own."""

import asyncio
import json
import pickle
import re
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Annotated, Literal

import jsonschema
import pydantic
import pytest

import rushlight as rl
from fidelity import LARGE, SMALL
from scripted_models import HELLO, Stage, bytewise, calls_of
from tiny_models import build


class Person(pydantic.BaseModel):
    name: str = pydantic.Field(max_length=30)
    age: int = pydantic.Field(ge=0, le=120)
    job: Literal["nurse", "pilot", "baker", "judge", "tailor"]


ANA = Person(name="Ana", age=31, job="pilot")


def asking(person):
    text = f"{person.name}, who is {person.age} years old, works as a {person.job}."
    return [{"role": "user", "content": f"{text}\n\nGive the person's name, age and job as JSON."}]


def test_a_real_model_follows_each_kind_of_constraint_with_drafts_or_without():
    drafting, plain = (rl.LanguageModel(SMALL, draft=draft, seed=1, max_tokens=80) for draft in (True, False))
    pattern = r"[A-Z][a-z]{2,8} is \d\d\."
    constraints = [{"json_schema": Person}, {"regex": pattern}, {"choices": ["naïve", "wise"]}]
    replies = [drafting.chat(asking(ANA), **constraint) for constraint in constraints]
    assert isinstance(replies[0].parsed, Person)
    assert re.fullmatch(pattern, replies[1].text)
    assert replies[2].text in ("naïve", "wise")
    for reply, constraint in zip(replies, constraints, strict=True):
        assert reply.token_ids == plain.chat(asking(ANA), **constraint).token_ids


@pytest.mark.parametrize("family", ["llama", "gemma3", "qwen3"])
def test_random_weights_give_valid_answers_with_each_kind_of_tokenizer(family):
    model = rl.LanguageModel(build(family), temperature=2, max_tokens=400)
    for seed in range(10):
        for reply in (
            model.chat(HELLO, json_schema=Person, seed=seed),
            model.complete("ba", json_schema=Person, seed=seed),
        ):
            jsonschema.validate(json.loads(reply.text), Person.model_json_schema())
        assert re.fullmatch(" ?[a-k]{3} é", model.chat(HELLO, regex=" ?[a-k]{3} é", seed=seed).text)


def test_a_cut_answer_is_neither_completed_nor_parsed(tmp_path):
    text = ANA.model_dump_json()
    model = Stage(tmp_path).add(bytewise(text)).load(json_schema=Person)
    for limit in range(1, len(text)):
        reply = model.chat(HELLO, max_tokens=limit)
        assert (reply.text, reply.finish_reason, reply.parsed) == (text[:limit], "length", None)
    reply = model.chat(HELLO, max_tokens=len(text), stop=["Ana"])
    assert (reply.finish_reason, reply.parsed) == ("stop", ANA)


def test_every_way_to_ask_gives_the_instance(tmp_path):
    stage = Stage(tmp_path).add([ANA.model_dump_json()])
    model = stage.load()
    assert model.chat_batch([HELLO], json_schema=Person)[0].parsed == ANA
    assert asyncio.run(model.chat_async(HELLO, json_schema=Person)).parsed == ANA
    with_default = pickle.loads(pickle.dumps(stage.load(json_schema=Person)))
    assert with_default.chat(HELLO).parsed == ANA
    assert with_default.chat(HELLO, json_schema={"type": "object"}).parsed == ANA.model_dump()
    assert with_default.chat(HELLO, choices=["no"]).parsed is None


def test_parsed_keeps_every_digit_and_any_key(tmp_path):
    value = {"logprob": 10**20 + 1, "finish_reason": "\n"}
    assert Stage(tmp_path).chat([json.dumps(value, indent=1)], json_schema={}).parsed == value


PRICE = Annotated[Decimal, pydantic.Field(max_digits=4, decimal_places=2)]


@pytest.mark.parametrize(
    ("kind", "text", "value", "refused"),
    [
        (set[str], '["a", "b", "a"]', {"a", "b"}, "[1]"),
        (frozenset[int], "[1]", frozenset([1]), '["a"]'),
        (datetime, '"2024-02-29T10:00:00"', datetime(2024, 2, 29, 10), '"2023-02-29T10:00:00"'),
        (datetime, '"2024-02-29T10:00:00Z"', datetime(2024, 2, 29, 10, tzinfo=UTC), '"noon"'),
        (pydantic.NaiveDatetime, '"2024-01-02T03:00:00"', datetime(2024, 1, 2, 3), '"2024-01-02T03:00:00Z"'),
        (time, '"10:30:00"', time(10, 30), '"24:30:00"'),
        (Decimal, '"12345678901234567.89"', Decimal("12345678901234567.89"), '"about 5"'),
        (PRICE, '"19.90"', Decimal("19.90"), '"119.90"'),
        (Annotated[Decimal, pydantic.Field(ge=0)], "1.5", Decimal("1.5"), '"-1"'),
        (dict[int, str], '{"-3": "a"}', {-3: "a"}, '{"x": "a"}'),
    ],
)
def test_a_type_allows_what_it_can_parse(tmp_path, kind, text, value, refused):
    assert Stage(tmp_path).chat([text], json_schema=kind).parsed == value
    assert not rl.Constraint.json_schema(kind).accepts(refused)


def test_a_validator_that_refuses_fails_only_that_answer(tmp_path):
    class Elder(Person):
        @pydantic.field_validator("age")
        @classmethod
        def is_old(cls, age):
            raise ValueError(f"{age} is too young")

    [reply] = Stage(tmp_path).add([ANA.model_dump_json()]).load().chat_batch([HELLO], json_schema=Elder)
    assert reply.text == ANA.model_dump_json()
    with pytest.raises(rl.Error, match="31 is too young"):
        _ = reply.parsed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regex": "a", "choices": ["a"]}, "only one of"),
        ({"regex": "("}, "^regex: "),
        ({"choices": []}, "^choices: "),
        ({"json_schema": {"$ref": "#/nowhere"}}, "^json_schema: .*ref"),
        ({"json_schema": {"name": "person", "strict": True, "schema": {}}}, 'what is under "schema"'),
        ({"json_schema": pydantic.conset(int, min_length=2)}, "uniqueItems"),
        ({"json_schema": Stage}, "Stage has no JSON Schema"),
        ({"regex": "a", "ignore_eos": True}, "ignore_eos cannot"),
    ],
)
def test_bad_constraints_are_refused(tmp_path, options, message):
    with pytest.raises(rl.Error, match=message):
        Stage(tmp_path).load().chat(HELLO, **options)


@pytest.fixture(scope="module")
def large():
    return rl.LanguageModel(LARGE, quantize="q8", temperature=0, max_tokens=200)


@pytest.mark.release
def test_fifty_extractions_validate(large):
    names = ["Ana", "Boris", "Chen Wei", "Dara", "Émile", "Fatima", "Gus", "Hana", "Ivo", "Zoë"]
    jobs = ["nurse", "pilot", "baker", "judge", "tailor"]
    people = [Person(name=names[index % 10], age=20 + index, job=jobs[index // 10]) for index in range(50)]
    replies = large.chat_batch(map(asking, people), json_schema=Person)
    for reply in replies:
        jsonschema.validate(json.loads(reply.text), Person.model_json_schema())
    assert sum(reply.parsed == person for reply, person in zip(replies, people, strict=True)) >= 48


@pytest.mark.release
def test_a_task_with_two_steps(large):
    def find_city(person: str) -> str:
        """Get the city where a person lives."""
        return {"Ana": "Oslo"}[person]

    def get_temperature(city: str) -> str:
        """Get the current temperature in a city."""
        return {"Oslo": "17 degrees"}[city]

    question = "First find the city where Ana lives. Then get the temperature in that city."
    tools = [find_city, get_temperature]
    run = large.run_agent([{"role": "user", "content": question}], tools=tools, parallel_tool_calls=False)
    calls = [call for reply in run.replies for call in calls_of(reply)]
    assert calls == [("find_city", {"person": "Ana"}), ("get_temperature", {"city": "Oslo"})]
    assert "17" in run.reply.text
