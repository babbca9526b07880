"""Converts a type annotation, such as list[Model] or a dataclass, with Pydantic."""

import dataclasses
import sys
import types
import typing
from collections.abc import Iterator
from typing import Any

from .errors import SchemaError


def is_annotation(schema: Any) -> bool:
    """Whether `schema` is a type or a generic alias, other than a Pydantic model."""
    if typing.get_origin(schema) is not None:
        return True
    if isinstance(schema, type):
        return not hasattr(schema, "model_json_schema")
    return type(schema).__name__ in ("TypeAliasType", "NewType")


def create_adapter(annotation: Any) -> Any:
    """A Pydantic TypeAdapter. Raises SchemaError, which names the field that has no JSON form."""
    try:
        return _create_checked_adapter(annotation)
    except _get_conversion_errors() as error:
        raise _locate_error(annotation, _format_name(annotation), error, []) from error


def _get_conversion_errors() -> tuple[type[Exception], ...]:
    from pydantic import PydanticUserError

    return (PydanticUserError, NameError, TypeError)


def _create_checked_adapter(annotation: Any) -> Any:
    from pydantic import TypeAdapter

    if sys.version_info < (3, 12):
        annotation = _backport_typed_dicts(annotation, {})
    adapter = TypeAdapter(annotation)
    adapter.json_schema()
    return adapter


def _backport_typed_dicts(annotation: Any, converted: dict[Any, Any]) -> Any:
    """Before Python 3.12, Pydantic accepts only the TypedDict of typing_extensions."""
    import typing_extensions

    if typing.is_typeddict(annotation):
        if annotation not in converted:
            create_class: Any = typing_extensions.TypedDict
            # The class exists before its members are converted, since they may refer to it.
            backport = converted[annotation] = create_class(annotation.__name__, {})
            backport.__doc__ = annotation.__doc__
            backport.__required_keys__ = annotation.__required_keys__
            backport.__optional_keys__ = annotation.__optional_keys__
            for key, member in typing.get_type_hints(annotation, include_extras=True).items():
                backport.__annotations__[key] = _backport_typed_dicts(member, converted)
        return converted[annotation]
    arguments = typing.get_args(annotation)
    new_arguments = tuple(_backport_typed_dicts(argument, converted) for argument in arguments)
    if all(new is old for new, old in zip(new_arguments, arguments, strict=True)):
        return annotation
    origin: Any = typing.get_origin(annotation)
    origin = typing.Union if origin is types.UnionType else origin
    return origin[new_arguments if len(new_arguments) > 1 else new_arguments[0]]


def _locate_error(annotation: Any, path: str, error: Exception, parents: list[Any]) -> SchemaError:
    """The error of the innermost part of `annotation` that cannot be converted."""
    for suffix, part in _list_parts(annotation):
        if part not in parents:
            try:
                _create_checked_adapter(part)
            except _get_conversion_errors() as part_error:
                return _locate_error(part, path + suffix, part_error, [*parents, annotation, part])
    cause = str(error).splitlines()[0]
    return SchemaError(f"{path}: {_format_name(annotation)} has no JSON Schema: {cause}")


def _list_parts(annotation: Any) -> Iterator[tuple[str, Any]]:
    """The fields of a class or the arguments of an alias, each with its part of a path."""
    if isinstance(annotation, type):
        if dataclasses.is_dataclass(annotation) or issubclass(annotation, dict):
            try:
                hints = typing.get_type_hints(annotation)
            except NameError:
                return
            yield from ((f".{name}", hint) for name, hint in hints.items())
    elif typing.get_origin(annotation) is not typing.Literal:
        parts = typing.get_args(annotation)
        yield from (("", it) for it in parts if isinstance(it, type) or is_annotation(it))


def _format_name(annotation: Any) -> str:
    return annotation.__name__ if isinstance(annotation, type) else str(annotation)
