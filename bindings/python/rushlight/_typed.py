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
    """Leaves out what would only cost tokens: fields' titles, and keys that validation would ignore."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        return _closed(super().model_schema(schema))

    def dataclass_schema(self, schema: Any) -> JsonSchemaValue:
        return _closed(super().dataclass_schema(schema))

    def typed_dict_schema(self, schema: Any) -> JsonSchemaValue:
        return _closed(super().typed_dict_schema(schema))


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
