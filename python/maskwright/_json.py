"""JSON that keeps every digit, and schemas as JSON text."""

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from . import _annotations
from .errors import SchemaError


def loads(text: str) -> Any:
    """As json.loads, but a number that a float would change becomes a Decimal."""
    return json.loads(text, parse_float=_parse_exact_number)


def _parse_exact_number(digits: str) -> float | Decimal:
    number = float(digits)
    return number if Decimal(repr(number)) == Decimal(digits) else Decimal(digits)


def contains_decimal(value: Any) -> bool:
    """Whether a result of `loads` has a Decimal at any depth."""
    if isinstance(value, dict | list):
        return any(map(contains_decimal, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Decimal)


def dumps(value: Any) -> str:
    """One line of JSON. Takes Decimals, any mapping and Pydantic instances too."""
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    except TypeError:
        # json.dumps has no hook that can write a bare number, so this recurses instead.
        if isinstance(value, Decimal) and value.is_finite():
            return str(value)
        if isinstance(value, Mapping):
            members = (f"{dumps(str(key))}: {dumps(item)}" for key, item in value.items())
            return "{" + ", ".join(members) + "}"
        if isinstance(value, list | tuple):
            return "[" + ", ".join(map(dumps, value)) + "]"
        if hasattr(value, "model_dump_json") and not isinstance(value, type):
            return str(value.model_dump_json(by_alias=True))
        raise


def serialize_schema(schema: Any) -> str:
    """The JSON text of a dict, a Boolean, a Pydantic model or TypeAdapter, or an annotation."""
    if _annotations.is_annotation(schema):
        schema = _annotations.create_adapter(schema).json_schema()
    elif hasattr(schema, "model_json_schema"):
        schema = schema.model_json_schema()
    elif hasattr(schema, "json_schema"):
        schema = schema.json_schema()
    try:
        return schema.decode() if isinstance(schema, bytes) else dumps(schema)
    except (TypeError, ValueError, RecursionError) as error:
        raise SchemaError(f"the schema is not JSON: {error}") from error
