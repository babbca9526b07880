"""Schemas from field lists and example files, and the summary of a run over a file."""

import dataclasses
from collections.abc import Mapping
from os import PathLike
from typing import Any

from . import _json, _native
from ._types import Columns, Quoting

_INPUT_OPTIONS = ("id_column", "sheet", "header_line", "quoting", "encoding", "input_format")


@dataclasses.dataclass(frozen=True)
class RunStatistics:
    """The results in an output file, with those of earlier runs. It prints as a summary."""

    stage_counts: dict[str, int]
    summary: str = dataclasses.field(repr=False)

    @property
    def record_count(self) -> int:
        return sum(self.stage_counts.values())

    def __str__(self) -> str:
        return self.summary


def generate_schema(
    *,
    fields: str | None = None,
    examples: str | PathLike[str] | None = None,
    column: Columns | None = None,
    id_column: str | None = None,
    sheet: str | None = None,
    header_line: int | None = None,
    quoting: Quoting | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """The JSON Schema for a field list, or for the examples in a file, as a draft to edit."""
    if fields is not None and examples is None:
        return dict(_json.loads(_native.convert_fields(fields)))
    if examples is not None and fields is None:
        return dict(_json.loads(_native.infer_schema(examples, select_input_options(locals()))))
    raise TypeError("pass either fields or examples")


def list_columns(column: Columns | None) -> list[str]:
    if column is None:
        return []
    return list(column) if isinstance(column, list | tuple) else [column]


def select_input_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The `arguments` that say how to parse a file, with None for each absent one."""
    options = {name: arguments.get(name) for name in _INPUT_OPTIONS}
    return options | {"column": list_columns(arguments.get("column"))}
