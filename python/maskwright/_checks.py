"""Turns a Pydantic model's validators and a caller's function into one business check."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from . import _json

Check: TypeAlias = Callable[[Any], bool | str | Iterable[str] | Mapping[str, str] | None]
Parser: TypeAlias = Callable[[str], Any]
Errors: TypeAlias = list[tuple[str, str]]


def create_pydantic_parser(schema: Any) -> Parser | None:
    """From JSON text to an instance, if the schema is a Pydantic model or TypeAdapter."""
    if hasattr(schema, "model_validate_json"):
        validate_json, validate_python = schema.model_validate_json, schema.model_validate
    elif hasattr(schema, "validate_json"):
        validate_json, validate_python = schema.validate_json, schema.validate_python
    else:
        return None

    def parse_value(value_json: str) -> Any:
        value = _json.loads(value_json)
        if not _json.contains_decimal(value):
            return validate_json(value_json)
        # Pydantic's JSON parser rounds each fraction to a float. strict=False permits what its
        # JSON mode permits in a strict model, such as a string for a date.
        return validate_python(value, strict=False)

    return parse_value


def combine_checks(parser: Parser | None, check: Check | None) -> Callable[[str], Errors] | None:
    """A function from a value's JSON to the path and message of each error."""
    if parser is None and check is None:
        return None

    def check_value(value_json: str) -> Errors:
        if parser is None:
            value = _json.loads(value_json)
        else:
            from pydantic import ValidationError

            try:
                value = parser(value_json)
            except ValidationError as error:
                return [(_format_pointer(item["loc"]), item["msg"]) for item in error.errors()]
        return [] if check is None else _run_check(check, value)

    return check_value


def _run_check(check: Check, value: Any) -> Errors:
    try:
        result = check(value)
    except ValueError as error:
        result = str(error) or False
    if result is None or result is True:
        return []
    if result is False:
        return [("", "does not pass the check")]
    if isinstance(result, Mapping):
        return list(result.items())
    if isinstance(result, str):
        return [("", result)] if result else []
    return [("", message) for message in result]


def _format_pointer(location: Iterable[int | str]) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in location)
