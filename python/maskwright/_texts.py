"""Validates the input texts that a caller passes."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

_Item = TypeVar("_Item")


def iterate_column(texts: Iterable[_Item]) -> Iterator[_Item]:
    """As `iter`, but refuses a mapping or a table, whose iterator yields names and not texts."""
    if isinstance(texts, Mapping) or hasattr(type(texts), "columns"):
        raise TypeError(
            f"texts must be a sequence of strings, not a {type(texts).__name__}; "
            'pass one column, such as texts["text"], or call extract_dataframe'
        )
    return iter(texts)


def normalize_text(text: object, record_id: int) -> str | None:
    """`text` itself, or None for a missing value: None, NaN or pandas.NA."""
    if text is None or isinstance(text, str):
        return text
    if (isinstance(text, float) and math.isnan(text)) or type(text).__name__ == "NAType":
        return None
    raise TypeError(f"text {record_id} must be a string or None, not {type(text).__name__}")
