import copy
import datetime
import itertools
import json
import re
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

import rushlight as rl
from constraint_checks import Walker, allowed, check_walks, smol_tokenizer_path, takes, validator
from manual import example
from tiny_tokenizers import write_tokenizer


@pytest.fixture(scope="module")
def smol():
    return Walker(rl.Tokenizer(smol_tokenizer_path()))


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Every byte, and tokens that run across strings, escapes and members."""
    random = Random(0)
    atoms = [
        '"',
        '"',
        '"',
        "\\",
        ":",
        ",",
        "a",
        "b",
        "ab",
        "1",
        "0",
        ".",
        "{",
        "}",
        "[",
        "]",
        "Ġ",
        "Ċ",
        "Ã",
        "©",
        "u00",
    ]
    longer = {"".join(random.choices(atoms, k=random.randint(2, 4))) for _ in range(500)} | {"a" * 40}
    singles = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x144)]
    vocabulary = {text: token for token, text in enumerate([*map(chr, singles), *sorted(longer)])}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    path = tmp_path_factory.mktemp("awkward") / "tokenizer.json"
    model = {"type": "BPE", "vocab": vocabulary, "merges": []}
    path.write_text(json.dumps({"model": model, "pre_tokenizer": byte_level, "decoder": byte_level}))
    return Walker(rl.Tokenizer(path))


NAMES = ["a", "b", "ab", "é"]
SCALARS = [None, True, False, 0, 1, -1, 2, 6, 10, 1.5, -0.25, "", "a", "b", "ab", "ba1", "é", 'a"', "😀"]


def random_value(random, depth=2):
    kind = random.randrange(4) if depth else 0
    if kind == 2:
        return [random_value(random, depth - 1) for _ in range(random.randrange(4))]
    if kind == 3:
        return {
            name: random_value(random, depth - 1)
            for name in random.sample([*NAMES, "c"], random.randrange(4))
        }
    return random.choice(SCALARS)


def random_schema(random, negations, depth=3):
    def inner():
        return random_schema(random, negations, depth - 1)

    def several():
        return [inner() for _ in range(random.randint(1, 3))]

    def some(items):
        return random.sample(items, random.randint(1, 2))

    makers = {
        "type": lambda: some(["null", "boolean", "integer", "number", "string", "array", "object"]),
        "enum": lambda: [random_value(random, 1) for _ in range(4)],
        "multipleOf": lambda: random.choice([2, 3, 0.5, 0.75]),
        "pattern": lambda: random.choice(["^a", "b$", "^(ab)*$", "[0-9]", "^.?$"]),
        "required": lambda: some(NAMES),
        "dependentRequired": lambda: {random.choice(NAMES): some(NAMES)},
        "propertyNames": lambda: random.choice([{"maxLength": 1}, {"pattern": "^a"}, {"enum": ["a", "c"]}]),
    }
    for bound in ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]:
        makers[bound] = lambda: random.choice([-1, 0, 1, 1.5, 6, 100])
    for end, counted in itertools.product(["min", "max"], ["Length", "Items", "Properties"]):
        makers[end + counted] = lambda: random.randrange(4)
    nested = {
        "items": inner,
        "additionalProperties": inner,
        "prefixItems": several,
        "anyOf": several,
        "allOf": several,
    }
    nested["properties"] = lambda: {name: inner() for name in some(NAMES)}
    nested["patternProperties"] = lambda: {pattern: inner() for pattern in some(["^a", "b", "^[ac]$"])}
    if negations:
        nested |= {"oneOf": several, "not": inner, "if": inner}
    if depth < 3 and random.random() < 0.1:
        return random.random() < 0.5
    schema = {keyword: makers[keyword]() for keyword in random.sample(list(makers), random.randrange(3))}
    schema |= {keyword: nested[keyword]() for keyword in (some(list(nested)) if depth else [])}
    if "if" in schema:
        schema |= {keyword: inner() for keyword in some(["then", "else"])}
    return schema


def in_every_order(value):
    """The JSON of `value`, with the properties of its objects in each order."""
    if isinstance(value, list):
        return (f"[{','.join(items)}]" for items in itertools.product(*map(in_every_order, value)))
    if not isinstance(value, dict):
        return [json.dumps(value)]
    members = [[f'"{name}":{text}' for text in in_every_order(member)] for name, member in value.items()]
    orders = (order for texts in itertools.product(*members) for order in itertools.permutations(texts))
    return (f"{{{','.join(order)}}}" for order in orders)


def random_schemas(random, negations, count):
    """Each with its constraint, or None if it is said to allow nothing."""
    for _ in range(count):
        schema = random_schema(random, negations, random.randint(1, 3))
        try:
            yield schema, rl.Constraint.json_schema(schema)
        except rl.Error as error:
            assert re.search("allows no value|minProperties|too complex", str(error))
            if "allows no value" in str(error):
                yield schema, None


@pytest.mark.parametrize("negations", [False, True])
@pytest.mark.parametrize("count", [200, pytest.param(3000, marks=pytest.mark.release)])
def test_random_schemas_agree_with_jsonschema(awkward, negations, count):
    random, valid, missed = Random(count), 0, []
    for schema, constraint in random_schemas(random, negations, count):
        judge = validator(schema)
        for value in [random_value(random) for _ in range(30)]:
            text = json.dumps(value, ensure_ascii=random.random() < 0.5, indent=random.choice([None, 4]))
            accepted = constraint is not None and constraint.accepts(text)
            if not judge.is_valid(value):
                assert not accepted, (json.dumps(schema), text)
                continue
            valid += 1
            if not accepted and not (constraint and any(map(constraint.accepts, in_every_order(value)))):
                missed.append((json.dumps(schema), text))
        if constraint:
            check_walks(awkward, schema, random, 4)
    assert len(missed) <= (0.02 * valid if negations else 0), missed[:3]


def same_as_advance(walker):
    def visit(matcher, choices):
        assert list(choices) == [token for token in range(len(walker.tokenizer)) if takes(matcher, token)]

    return visit


def test_a_mask_has_exactly_the_tokens_that_advance(awkward):
    random = Random(1)
    schemas = [
        {
            "type": "object",
            "properties": {"a": False, "ab": {"enum": ["a", 'a"', "é"]}, "": {"type": "integer"}},
        },
        {"type": "object", "minProperties": 3, "additionalProperties": {"type": "string", "maxLength": 2}},
        {"type": "array", "items": {"type": "string", "minLength": 2, "maxLength": 41}},
        {"type": "object", "patternProperties": {"^a": {"type": "array"}, "b$": {"type": "string"}}},
        {"anyOf": [{"const": ["a", 1]}, {"type": "array", "items": {"type": "string", "pattern": "^.b"}}]},
    ]
    for constraint in [*map(rl.Constraint.json_schema, schemas), rl.Constraint.regex('.{2,5}"[^a]*')]:
        for _ in range(3):
            awkward.text(constraint, random, steps=14, visit=same_as_advance(awkward))


def test_the_space_that_decoding_drops_is_not_part_of_the_text(tmp_path):
    write_tokenizer(tmp_path, "llama")
    walker, random = Walker(rl.Tokenizer(tmp_path)), Random(2)
    for pattern in ["[a-z]{1,4}", " [a-z]", "[a-z ]{3}"]:
        for _ in range(5):
            text = walker.text(rl.Constraint.regex(pattern), random, visit=same_as_advance(walker))
            assert re.fullmatch(pattern, text)


def random_pattern(random, depth=3):
    if depth == 0 or random.random() < 0.2:
        return random.choice(
            ["a", "b", ".", "[ab]", "[^a]", r"\d", r"\W", r"\s", "é", r"[\w-]", r"\.", "(?i:A)", "^", "$"]
        )
    first, second = random_pattern(random, depth - 1), random_pattern(random, depth - 1)
    repeat = random.choice(["*", "+", "?", "{2}", "{1,3}", "{2,}", "{,2}", "*?"])
    return random.choice([first + second, first + second, f"({first}|{second})", f"(?:{first}){repeat}"])


def test_random_patterns_agree_with_re(awkward):
    random = Random(3)
    texts = ["".join(letters) for size in range(4) for letters in itertools.product("ab1 .", repeat=size)]
    for _ in range(150):
        pattern = random_pattern(random)
        if random.random() < 0.2:
            pattern = f"^(?{random.choice('=!')}{random_pattern(random, 1)}){pattern}"
        anywhere = rl.Constraint.json_schema({"pattern": pattern})
        assert [t for t in texts if anywhere.accepts(f'"{t}"')] == [
            t for t in texts if re.search(pattern, t)
        ], pattern
        matches = [text for text in texts if re.fullmatch(pattern, text)]
        if not matches:
            continue
        whole = rl.Constraint.regex(pattern)
        assert list(filter(whole.accepts, texts)) == matches, pattern
        for _ in range(3):
            text = awkward.text(whole, random, steps=12)
            assert text is None or re.fullmatch(pattern, text), (pattern, text)


@pytest.mark.parametrize(
    ("pattern", "match", "other"),
    [
        (r"(?x) a \  b  # A comment", "a b", "ab"),
        (r"(?i)é(?-i:b)", "Éb", "ÉB"),
        (r"(?s:.).", "\na", "a\n"),
        (r"\A(?P<x>\x41)(?<y>\u00e9\x{1F600}\ud83d\ude00)\z", "Aé😀😀", "Aé😀"),
        (r"\p{Lu}\P{L}", "Ж1", "ж1"),
        (r"[]a]{x}", "]{x}", "b{x}"),
        (r"[\s\S][^\W\d]", "éa", "é1"),
    ],
)
def test_regex_syntax(pattern, match, other):
    constraint = rl.Constraint.regex(pattern)
    assert constraint.accepts(match)
    assert not constraint.accepts(other)


def test_dates_follow_the_calendar():
    constraint = rl.Constraint.json_schema({"type": "string", "format": "date"})
    for year, month, day in itertools.product(
        [0, 4, 1900, 2000, 2023, 2024], range(14), [0, 1, 28, 29, 30, 31, 32]
    ):
        try:
            exists = bool(datetime.date(year, month, day))
        except ValueError:
            exists = False
        assert constraint.accepts(f'"{year:04}-{month:02}-{day:02}"') == exists


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"exclusiveMaximum": 1}, ["0.9999999999999999", "-5"], ["1", "0.999999999999999999"]),
        (
            {"$schema": "http://json-schema.org/draft-04/schema#", "minimum": 1, "exclusiveMinimum": True},
            ["1.1"],
            ["1"],
        ),
        ({"type": "integer", "maximum": 2**64 - 1}, [str(2**64 - 1)], [str(2**64), "1.5", "01"]),
        ({"type": "number", "minimum": 0}, ["1e-05", "2.5E+10"], ["-1e-05", "1e999", "1.", "1e"]),
        ({"multipleOf": 0.75}, ["7686870279794.25"], ["768687027979481.25"]),
        ({"multipleOf": 0.01}, ["0.07", "-19.99"], ["0.075"]),
        (
            {"maxLength": 1},
            [r'"\ud83d\ude00"', r'"\u0041"', r'"\/"'],
            [r'"\ud83d"', r'"\ude00"', '"\n"', r'"\x"'],
        ),
        (
            {"properties": {"a": {"type": "null"}}},
            ['{"b":1,"a":null}'],
            ['{"a":1}', r'{"\u0061":1}', '{"a":null,"a":1}'],
        ),
        ({"required": ["a", "b"]}, ['{"b":1,"a":1,"c":1}'], ['{"b":1,"c":1,"a":1}']),
        ({"not": {"format": "time"}}, ['"noon"'], ['"12:00:00Z"', '"23:59:60Z"']),
        ({"oneOf": [{"const": f"zone {n}"} for n in range(2000)]}, ['"zone 1999"'], ['"zone 2000"']),
        ({"oneOf": [{"const": "a"}, {"const": "b"}, {"const": "a"}]}, ['"b"'], ['"a"']),
        ({"minProperties": 2}, ['{"a":1,"b":1}'], ['{"a":1,"a":1}']),
        (
            {"properties": {"price (usd)": {"const": ".*"}}},
            ['{"price (usd)": ".*"}'],
            ['{"price (usd)": "a"}'],
        ),
        ({"items": [{"type": "null"}], "additionalItems": False}, ["[null]"], ["[null,1]", "[1]"]),
        ({}, ["[ 1 ,\n    2\n]"], ["[  1]", "[\n\n1]", "[\n     1]", " 1", "1 ", "[1,]", "[1}"]),
        ({"maxLength": 65536}, ['"' + "a" * 65536 + '"'], ['"' + "a" * 65537 + '"']),
    ],
)
def test_spellings(schema, good, bad):
    assert list(filter(rl.Constraint.json_schema(schema).accepts, good + bad)) == good


def test_deep_values_need_no_deep_stack_and_alternatives_do_not_multiply():
    branch = {"type": "array", "items": {"$ref": "#"}}
    constraint = rl.Constraint.json_schema({"anyOf": [branch | {"maxItems": 1}, branch | {"maxItems": 2}]})
    assert constraint.accepts("[" * 200_000 + "]" * 200_000)
    assert not constraint.accepts("[" * 200_000)


def nested(depth):
    return {"items": nested(depth - 1)} if depth else {}


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"properties": {"a/b": {"uniqueItems": True}}}, '"uniqueItems" at #/properties/a~1b'),
        ({"anyOf": [{}, {"contains": {}}]}, '"contains" at #/anyOf/1'),
        ({"not": {"unevaluatedProperties": False}}, '"unevaluatedProperties" at #/not'),
        ({"items": {"$ref": "other.json"}}, r'"\$ref" at #/items: .* never fetched'),
        ({"items": {"pattern": r"(a)\1"}}, '"pattern" at #/items: a backreference'),
        ({"patternProperties": {"(": {}}}, '"patternProperties" at #: .*not closed'),
        ({"format": "regex"}, '"format" at #'),
        ({"type": "text"}, '"type" at #: "text" is not a type'),
        ({"minLength": -1}, '"minLength" at #'),
        ({"multipleOf": 0}, '"multipleOf" at #'),
        ({"required": True}, '"required" at #: it must be an array'),
        ({"properties": {"a": "string"}}, "#/properties/a must be an object or a boolean"),
        ({"$ref": "#"}, r"\$ref to itself"),
        ({"type": "object", "properties": {"a": {"$ref": "#"}}, "required": ["a"]}, "allows no value"),
        ({"type": "integer", "minimum": 1, "maximum": 6, "multipleOf": 7}, "allows no value"),
        ({"type": "string", "pattern": "^(ab)*$", "minLength": 3, "maxLength": 3}, "allows no value"),
        ({"prefixItems": [{"pattern": f"^{n}.*a.{{14}}$"} for n in range(1000)]}, "too complex"),
        (nested(200), "limit of 128"),
        ({"description": "a" * 3_000_000}, "limit of 2 MiB"),
        (
            {"allOf": [{"anyOf": [{"required": [f"a{n}"]}, {"required": [f"b{n}"]}]} for n in range(40)]},
            "too complex",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_schema_names_the_cause(schema, message):
    with pytest.raises(rl.Error, match=message):
        rl.Constraint.json_schema(schema)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("a(?=b)b", "lookahead"),
        ("(?<!a)b", "lookbehind"),
        (r"\bword", "word boundary"),
        ("[[:alpha:]]", "POSIX"),
        ("a**", "nothing to repeat"),
        ("[z-a]", "out of order"),
        ("a^b", "matches no text"),
        ("(" * 200 + ")" * 200, "limit of 100"),
        ("a" * 70_000, "limit is 65536"),
        (r"\w" * 30_000, "too complex"),
        (".*a.{30}", "too complex"),
        ("((a{1000}){1000}){1000}", "too complex"),
    ],
    ids=lambda value: value[:20],
)
def test_a_refused_pattern_names_the_cause(pattern, message):
    with pytest.raises(rl.Error, match=message):
        rl.Constraint.regex(pattern)


def test_choices_are_literal(smol):
    choices = ["yes", "yes, but", "a.*", "né", '"\\']
    constraint, random = rl.Constraint.choices(choices), Random(4)
    assert {smol.text(constraint, random) for _ in range(200)} == set(choices)
    for bad in [[], "yes", [1]]:
        with pytest.raises(rl.Error):
            rl.Constraint.choices(bad)


def test_a_refused_token_changes_nothing_and_a_copy_goes_its_own_way(smol):
    matcher = rl.Constraint.regex("(?s).+").matcher(smol.tokenizer)
    before = list(allowed(matcher))
    for token in [*smol.tokenizer.encode("<|im_end|>"), -1, len(smol.tokenizer), 2**40]:
        assert token not in before
        with pytest.raises(rl.Error):
            matcher.advance(token)
    other = copy.copy(matcher)
    other.advance(smol.tokenizer.encode("a")[0])
    assert other.is_complete()
    assert not matcher.is_complete()
    assert list(allowed(matcher)) == before


def test_threads_may_compile_at_once(smol):
    def work(number):
        return smol.text(
            rl.Constraint.json_schema({"type": "string", "pattern": f"^x{{{number % 4}}}$"}), Random(0)
        )

    with ThreadPoolExecutor(4) as pool:
        assert [json.loads(text) for text in pool.map(work, range(16))] == ["x" * (n % 4) for n in range(16)]


def test_the_manuals_example_runs():
    scope = {}
    exec(example("docs/structured-output.md", "python", "Constraint"), scope)
    assert len(allowed(scope["matcher"])) == 0
