"""Types as schemas, and functions as tools. Pydantic is slow to import, so this module loads on first use."""

import functools
import inspect
import json
from collections.abc import Callable
from typing import Any

import pydantic
import pydantic_core
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from ._core import Error


class _SchemaWriter(GenerateJsonSchema):
    """A schema for writing: it allows what the type takes, where Pydantic's own says more or less.

    It leaves out what would only cost tokens: fields' titles, and keys that validation would ignore.
    """

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        return _closed(super().model_schema(schema))

    def dataclass_schema(self, schema: Any) -> JsonSchemaValue:
        return _closed(super().dataclass_schema(schema))

    def typed_dict_schema(self, schema: Any) -> JsonSchemaValue:
        return _closed(super().typed_dict_schema(schema))

    def set_schema(self, schema: Any) -> JsonSchemaValue:
        return _with_repeats(super().set_schema(schema))

    def frozenset_schema(self, schema: Any) -> JsonSchemaValue:
        return _with_repeats(super().frozenset_schema(schema))

    def datetime_schema(self, schema: Any) -> JsonSchemaValue:
        return _clock("date-time", schema.get("tz_constraint"))

    def time_schema(self, schema: Any) -> JsonSchemaValue:
        return _clock("time", schema.get("tz_constraint"))

    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        """A string keeps every digit, but only a number can be held to a bound."""
        number: JsonSchemaValue = super().decimal_schema(schema)["anyOf"][0]
        if number != {"type": "number"}:
            return number
        places, digits = schema.get("decimal_places", 32), schema.get("max_digits")
        before = 64 if digits is None else digits - schema.get("decimal_places", 0)
        whole = f"[0-9]{{1,{before}}}" if before > 0 else "0"
        fraction = rf"(\.[0-9]{{1,{places}}})?" if places > 0 else ""
        return {"type": "string", "pattern": f"^-?{whole}{fraction}$"}

    def dict_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().dict_schema(schema)
        if schema.get("keys_schema", {}).get("type") == "int":
            described["propertyNames"] = {"pattern": "^-?[0-9]{1,64}$"}
        return described


def _with_repeats(schema: JsonSchemaValue) -> JsonSchemaValue:
    """`uniqueItems` cannot be enforced, and a set drops repeats by itself. That could leave it too few."""
    if schema.get("minItems", 0) <= 1:
        del schema["uniqueItems"]
    return schema


def _clock(name: str, zone: object) -> JsonSchemaValue:
    """JSON Schema's formats need an offset, which a model would have to invent if the text gives none."""
    aware, naive = {"format": name}, {"format": f"{name}-local"}
    forms = {"anyOf": [aware, naive]} if zone is None else naive if zone == "naive" else aware
    return {"type": "string", **forms}


def _closed(schema: JsonSchemaValue) -> JsonSchemaValue:
    return {"additionalProperties": False} | schema if "properties" in schema else schema


def _describe(subject: Any) -> tuple[pydantic.TypeAdapter[Any], JsonSchemaValue]:
    try:
        adapter = pydantic.TypeAdapter(subject)
        return adapter, adapter.json_schema(schema_generator=_SchemaWriter)
    except (pydantic.PydanticUserError, NameError) as error:
        raise Error(f"{getattr(subject, '__name__', subject)} has no JSON Schema: {error}") from error


def schema_of(kind: object) -> JsonSchemaValue:
    return _describe(kind)[1]


def instance_of(kind: Any, value: object) -> object:
    """Or the error to raise, if the type's validators ask more than its schema does."""
    try:
        return pydantic.TypeAdapter(kind).validate_json(json.dumps(value))
    except pydantic.ValidationError as error:
        return Error(f"the answer follows the schema, but its type refuses it: {error}")


class TypedFunction:
    """A function as a tool: its name, its docstring, and its parameters' type hints."""

    def __init__(self, function: Callable[..., object]) -> None:
        if not inspect.isroutine(function):
            raise Error(f"a tool must be a function, a method or a dict, not {type(function).__name__}")

        @functools.wraps(function)
        def bind(*positional: object, **named: object) -> Callable[[], object]:
            return functools.partial(function, *positional, **named)

        self.name = function.__name__
        self._binder, parameters = _describe(bind)
        if parameters.get("type") != "object":
            raise Error(f"the tool {self.name} must take all of its arguments by name")
        fields = {"name": self.name, "description": inspect.getdoc(function), "parameters": parameters}
        self.description = {"type": "function", "function": fields}

    def run(self, arguments: str) -> str:
        """The result as text. Arguments that fail validation are the model's mistake, so it is told."""
        try:
            call = self._binder.validate_json(arguments)
        except pydantic.ValidationError as error:
            return f"Invalid arguments: {error.json(include_url=False, include_context=False)}"
        result = call()
        return result if isinstance(result, str) else pydantic_core.to_json(result, fallback=str).decode()
