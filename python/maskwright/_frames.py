"""Converts between pandas data frames and texts or results."""

import datetime
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from . import _native

_INT64_RANGE = range(-(2**63), 2**63)


def iterate_texts(frame: pd.DataFrame, columns: Sequence[Any]) -> Iterator[str | None]:
    """The text of each row. Without `columns`, it is in "text" or in the only column."""
    names = list(frame.columns)
    columns = columns or (names if len(names) == 1 else ["text"])
    for column in columns:
        if names.count(column) != 1:
            cause = "two columns are named" if column in names else "no column"
            raise ValueError(f"{cause} {column!r}; set column= to one or more of {names}")
    cells = [map(_format_cell, frame[column]) for column in columns]
    if len(columns) == 1:
        return cells[0]
    return (_join_cells(columns, row) for row in zip(*cells, strict=True))


def _format_cell(cell: Any) -> str | None:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return None
    # A column of integers with a missing value has floats.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _join_cells(columns: Sequence[Any], cells: Sequence[str | None]) -> str:
    pairs = [(str(column), cell or "") for column, cell in zip(columns, cells, strict=True)]
    try:
        return _native.join_columns(pairs)
    except UnicodeEncodeError as error:
        # The cell with a lone surrogate, which stops only its own record.
        return error.object


def append_results(
    frame: pd.DataFrame, columns: Sequence[tuple[str, str]], results: Sequence[Sequence[Any]]
) -> pd.DataFrame:
    """A copy of `frame` with `columns`, given by name and type. Each result is a list of rows."""
    row_counts = np.array([len(rows) for rows in results], dtype=np.intp)
    repeated = frame.iloc[np.repeat(np.arange(len(results)), row_counts)]
    rows = [row for rows in results for row in rows]
    arrays = {
        name: _create_series([row[index] for row in rows], column_type)
        for index, (name, column_type) in enumerate(columns)
    }
    # The index may have duplicates, so the columns are joined by position.
    combined = pd.concat([repeated.reset_index(drop=True), pd.DataFrame(arrays)], axis=1)
    return combined.set_axis(repeated.index)


def _create_series(values: list[Any], column_type: str) -> pd.Series:
    """A column has the dtype `object` if that of `column_type` would change one of its values."""
    present = [value for value in values if value is not None]
    try:
        match column_type:
            case "String":
                return pd.Series(values, dtype="string")
            case "Boolean":
                return pd.Series(values, dtype="boolean")
            case "Integer" if all(it == int(it) and int(it) in _INT64_RANGE for it in present):
                return pd.Series([it if it is None else int(it) for it in values], dtype="Int64")
            case "Integer" | "Number" if all(float(it) == it for it in present):
                return pd.Series(
                    [it if it is None else float(it) for it in values], dtype="Float64"
                )
            case "Date":
                return pd.Series(np.array(values, dtype="datetime64[s]"))
            case "DateTime":
                return pd.Series(pd.to_datetime(values, utc=True, format="ISO8601"))
            case "Time":
                values = [it and datetime.time.fromisoformat(it) for it in values]
    except (ValueError, OverflowError):
        pass
    return pd.Series(values, dtype=object)
