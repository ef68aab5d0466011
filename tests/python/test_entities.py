"""Tagger on a published model, and the recognizers."""

import pickle
import random
import re

import pytest

import real_encoders as real
import rushlight as rl
from tiny_encoders import build_encoder

NEWS = [
    "My name is Wolfgang and I live in Berlin.",
    "Zoë met Ana 🙂 in São Paulo, and then flew Lufthansa to Tokyo (東京).",
    "Jean-Claude Juncker told the U.N. Security Council that O'Brien's Szczebrzeszyn office had closed.",
    "Angela Merkel\r\nEmmanuel Macron\tParis  London",
    "nothing to see here",
]


@pytest.fixture(scope="module")
def tagger():
    return rl.Tagger(real.NER)


def spans(entities):
    return [(entity.text, entity.start) for entity in entities]


@pytest.mark.parametrize(("quantize", "error"), [(None, 0.005), ("q8", 0.03)])
def test_entities_are_those_of_the_pipeline(quantize, error):
    found = rl.Tagger(real.NER, quantize=quantize).entities_batch(NEWS)
    for text, ours, theirs in zip(NEWS, found, real.reference(real.entities, real.NER, NEWS), strict=True):
        assert ours == [
            (
                text[it["start"] : it["end"]],
                it["entity_group"],
                it["start"],
                it["end"],
                pytest.approx(it["score"], abs=error),
                "model",
            )
            for it in theirs
        ]


def test_a_result_is_the_same_alone_and_in_a_batch(tagger):
    assert tagger.entities_batch(["", *NEWS]) == [[], *map(tagger.entities, NEWS)]


def test_a_name_in_any_window_is_found_once():
    text = "".join(f"On day {day}, Angela Merkel went to the market in Berlin. " for day in range(12))
    wanted = [(match[0], match.start()) for match in re.finditer("Angela Merkel|Berlin", text)]
    assert spans(rl.Tagger(real.NER, context=40).entities(text)) == wanted


def test_a_name_at_the_end_of_a_long_text_is_found(tagger):
    """This model misses it at the end of a full window."""
    text = "It was a day. " * 103 + "Then Anna Wolfeschlegelstein came."
    assert [entity.text for entity in tagger.entities(text)] == ["Anna Wolfeschlegelstein"]


@pytest.mark.parametrize("name", ["bert", "roberta", "xlm-roberta"])
def test_windows_give_every_token_once(name):
    choose = random.Random(name)
    for _ in range(10):
        model = rl.Tagger(build_encoder(name, "tagger"), context=choose.randint(3, 30))
        text = "".join(choose.choices(["ba", "co", " ", " ", "é", "🙂", "\n", "."], k=choose.randint(0, 150)))
        tokens = model.tokens(text)
        assert [token.token_id for token in tokens] == model.tokenizer.encode(text)
        assert [(token.start, token.end) for token in tokens] == model.tokenizer.offsets(text)
        entities = model.entities(text)
        assert all(
            text[entity.start : entity.end] == entity.text == entity.text.strip() for entity in entities
        )
        assert all(left.end <= right.start for left, right in zip(entities, entities[1:], strict=False))


def test_threshold_and_probabilities(tagger):
    text = NEWS[0]
    wolfgang, berlin = tagger.entities(text)
    weaker, stronger = sorted([wolfgang, berlin], key=lambda entity: entity.score)
    assert tagger.entities(text, threshold=(weaker.score + stronger.score) / 2) == [stronger]
    (token,) = [token for token in tagger.tokens(text) if token.start == berlin.start]
    assert (token.label, token.probabilities["B-LOC"]) == ("B-LOC", berlin.score)
    assert sum(token.probabilities.values()) == pytest.approx(1)
    for wrong in (1.5, float("nan"), "high"):
        with pytest.raises(rl.Error, match="threshold must be"):
            tagger.entities(text, threshold=wrong)


def test_overlaps_go_to_the_surest_then_earliest_then_longest_then_first(tagger):
    rules = [
        rl.Recognizer.patterns("SHORT", ["live"]),
        rl.Recognizer.patterns("LATE", ["in Berlin"]),
        rl.Recognizer.gazetteer("FIRST", ["live in"]),
        rl.Recognizer.patterns("SECOND", ["live in"]),
        rl.Recognizer.patterns("TOUCHING", [" Ber"]),
    ]
    found = tagger.entities(NEWS[0], recognizers=pickle.loads(pickle.dumps(rules)))
    assert [(entity.text, entity.label, entity.source) for entity in found] == [
        ("Wolfgang", "PER", "model"),
        ("live in", "FIRST", "gazetteer"),
        (" Ber", "TOUCHING", "pattern"),
    ]


def test_rules_find_what_re_finds():
    choose = random.Random(0)
    patterns, terms = [r"\d+", r"\w+é\b", r"a ?a"], ["caf", "a", "CAFÉ a", "a-1"]
    as_terms = [rf"(?<!\w)(?=({term.replace(' ', ' +')})(?!\w))" for term in terms]
    for _ in range(300):
        text = "".join(choose.choices(["caf", "é", "É", " ", " ", "a", "-", "1", "🙂", "_"], k=20))
        assert spans(rl.Recognizer.patterns("X", patterns).find(text)) == [
            (match[0], match.start()) for pattern in patterns for match in re.finditer(pattern, text)
        ]
        assert spans(rl.Recognizer.gazetteer("X", terms).find(text)) == [
            (match[1], match.start()) for term in as_terms for match in re.finditer(term, text, re.IGNORECASE)
        ]


def test_terms_in_other_spellings():
    places = rl.Recognizer.gazetteer("LOC", ["Straße", "café", "東京"])
    found = places.find("İİ STRASSE, cafe\u0301 と東京へ")
    assert spans(found) == [("STRASSE", 3), ("cafe\u0301", 12), ("東京", 19)]
    assert spans(rl.Recognizer.gazetteer("ORG", ["WHO"], case_sensitive=True).find("who WHO")) == [("WHO", 4)]


def test_terms_in_wrapped_or_typeset_text():
    terms = rl.Recognizer.gazetteer("X", ["vitamin D", " Crohn's\u00a0 disease\n", "O\u2019Neil", " "])
    wanted = ["vitamin\r\n  D", "vitamin\u00a0D", "Crohn\u2019s disease", "O'Neil"]
    assert [entity.text for entity in terms.find(" , ".join([*wanted, "vitaminD", "vitamin "]))] == wanted


def test_terms_from_joined_files(tmp_path):
    (file := tmp_path / "terms.txt").write_bytes("\ufeffOslo\r\n\ufeffBergen\r\n".encode())
    assert spans(rl.Recognizer.gazetteer("LOC", file).find("Oslo, Bergen")) == [("Oslo", 0), ("Bergen", 6)]


def test_terms_from_a_file_as_windows_saves_it(tmp_path):
    file = tmp_path / "terms.txt"
    file.write_bytes("\ufeffOslo\r\n\r\n# Bergen\r\n  New York \r\n".encode())
    found = rl.Recognizer.gazetteer("LOC", file).find("Oslo # Bergen New York")
    assert spans(found) == [("Oslo", 0), ("New York", 14)]


def test_bad_rules():
    for make, message in [
        (lambda: rl.Recognizer.patterns("X", ["("]), "not valid at byte 1"),
        (lambda: rl.Recognizer.patterns("X", r"\d"), "patterns must be a list"),
        (lambda: rl.Recognizer.patterns("X", ["(a+)+$"]).find("a" * 99 + "!"), "gave up"),
        (lambda: rl.Recognizer.gazetteer("X", ["a" * 1025]), "at most 1024"),
    ]:
        with pytest.raises(rl.Error, match=message):
            make()
