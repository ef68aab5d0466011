"""What the tests of constraints share: random texts made through the masks, and outside judges."""

import copy
import json
from decimal import Decimal
from fractions import Fraction

import jsonschema
import numpy as np
from huggingface_hub import hf_hub_download

import rushlight as rl

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def smol_tokenizer_path():
    return hf_hub_download(SMOL, "tokenizer.json")


def allowed(matcher):
    return np.flatnonzero(np.unpackbits(matcher.bitmask().view(np.uint8), bitorder="little").view(bool))


def takes(matcher, token):
    try:
        copy.copy(matcher).advance(token)
    except rl.Error:
        return False
    return True


class Walker:
    """Makes texts by choosing at random among the tokens that each mask allows."""

    def __init__(self, tokenizer):
        self.tokenizer = tokenizer
        spellings = [tokenizer.spelling(token) for token in range(len(tokenizer))]
        self.single = np.array([len(text) == 1 or text.startswith("<0x") for text in spellings])
        self.closing = np.array([any(mark in text for mark in '"]}') for text in spellings])

    def text(self, constraint, random, steps=300, visit=None):
        """None if it has not ended in time. A dead end fails the test."""
        matcher, tokens = constraint.matcher(self.tokenizer), []
        for step in range(steps):
            choices = allowed(matcher)
            if visit:
                visit(matcher, choices)
            if matcher.is_complete() and (len(choices) == 0 or random.random() < 0.2):
                return self.tokenizer.decode(tokens)
            assert len(choices), f"a dead end after {self.tokenizer.decode(tokens)!r}"
            favoured = self.closing if random.random() < 0.25 + step / 100 else self.single
            if random.random() < 0.8 and favoured[choices].any():
                choices = choices[favoured[choices]]
            tokens.append(int(random.choice(choices)))
            matcher.advance(tokens[-1])
        return None


def _exact_multiple(validator, step, instance, schema):
    """`jsonschema` divides doubles, and so finds that 0.07 is no multiple of 0.01."""
    if validator.is_type(instance, "number") and Fraction(Decimal(str(instance))) % Fraction(str(step)):
        yield jsonschema.ValidationError(f"{instance} is not a multiple of {step}")


def validator(schema):
    """With the formats that `jsonschema` can check by the standard library alone."""
    kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    formats = jsonschema.FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
    return jsonschema.validators.extend(kind, {"multipleOf": _exact_multiple})(schema, format_checker=formats)


def check_walks(walker, schema, random, count):
    """Returns how many of the walks ended."""
    constraint, judge = rl.Constraint.json_schema(schema), validator(schema)
    texts = [text for _ in range(count) if (text := walker.text(constraint, random)) is not None]
    for text in texts:
        assert judge.is_valid(json.loads(text)), (json.dumps(schema), text)
    return len(texts)
