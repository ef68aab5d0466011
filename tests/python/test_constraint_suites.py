"""The JSON Schema test suite and real schemas, beside llguidance."""

import json
from random import Random

import llguidance
import pytest

import rushlight as rl
from constraint_checks import Walker, check_walks, smol_tokenizer_path


@pytest.fixture(scope="module", params=["json-schema-suite", "real-schemas"])
def groups(request, shared_data):
    folder = shared_data / request.param
    if request.param == "real-schemas":
        return [json.loads(line) for line in (folder / "schemas.jsonl").read_bytes().splitlines()]
    return [group for path in sorted(folder.rglob("*.json")) for group in json.loads(path.read_bytes())]


@pytest.fixture(scope="module")
def tokenizer():
    return rl.Tokenizer(smol_tokenizer_path())


def compiled(groups):
    for group in groups:
        try:
            yield group, rl.Constraint.json_schema(group["schema"])
        except rl.Error:
            continue


def passes_whole(group, accepts):
    return all(
        accepts(json.dumps(test["data"], ensure_ascii=False)) == test["valid"] for test in group["tests"]
    )


def test_no_invalid_instance_is_accepted(groups):
    wrong = [
        (group.get("id", group["schema"]), test["data"])
        for group, constraint in compiled(groups)
        for test in group["tests"]
        for style in ({"ensure_ascii": False}, {"indent": 2, "sort_keys": True})
        if not test["valid"] and constraint.accepts(json.dumps(test["data"], **style))
    ]
    assert not wrong


def test_more_schemas_pass_whole_than_with_llguidance(groups):
    vocabulary = llguidance.LLTokenizer("byte")

    def peer_passes(group):
        grammar = json.dumps({"grammars": [{"json_schema": group["schema"]}]})
        start = llguidance.LLMatcher(vocabulary, grammar, log_level=0)

        def accepts(text):
            matcher = start.deep_copy()
            return matcher.consume_tokens(list(text.encode())) and matcher.is_accepting()

        return not start.is_error() and passes_whole(group, accepts)

    ours = sum(passes_whole(group, constraint.accepts) for group, constraint in compiled(groups))
    theirs = sum(map(peer_passes, groups))
    print(f"Of {len(groups)} schemas, {ours} pass whole, and {theirs} with llguidance")
    assert ours > theirs
    assert ours >= {237: 211, 300: 295}[len(groups)]


@pytest.mark.parametrize("count", [1, pytest.param(8, marks=pytest.mark.release)])
def test_random_walks_give_valid_values(groups, tokenizer, count):
    walker, random = Walker(tokenizer), Random(count)
    # Python's `re` knows neither \p nor \c.
    schemas = [
        group["schema"]
        for group, _ in compiled(groups)
        if not any(escape in json.dumps(group["schema"]) for escape in (r"\\p{", r"\\c"))
    ]
    ended = sum(check_walks(walker, schema, random, count) for schema in schemas)
    assert ended > 0.7 * count * len(schemas)
