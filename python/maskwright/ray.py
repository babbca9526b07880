"""Extraction as a stage of Ray Data, for more than one machine."""

import datetime
from typing import Any

import pyarrow as pa

from . import _json
from ._types import Schema
from .extractor import Extractor

# Held as JSON text, so that every block has the same column types whatever the schema allows.
_JSON_COLUMNS = ("value", "errors", "spans", "clipped", "dropped_paths")
_CONFIDENCE_COLUMNS = ("confidence", "candidate_value")


class ExtractStage:
    """A class for `Dataset.map_batches` with `batch_format="pyarrow"`.

    Each worker builds one, and so loads the model once. It keeps the input's columns and adds
    stage, attempts, value, errors, spans, clipped, dropped_paths and, with `keep_raw`, raw; each
    after `prefix`. With `confidence` or `min_confidence` it adds confidence and candidate_value.
    Other arguments go to `Extractor`.
    """

    def __init__(
        self, schema: Schema, *, column: str = "text", prefix: str = "", **options: Any
    ) -> None:
        self._column = column
        self._prefix = prefix
        self._types = {"stage": pa.string(), "attempts": pa.int32()}
        self._types |= dict.fromkeys(_JSON_COLUMNS, pa.string())
        if options.get("confidence") or options.get("min_confidence") is not None:
            self._types |= dict.fromkeys(_CONFIDENCE_COLUMNS, pa.string())
        if options.get("keep_raw"):
            self._types["raw"] = pa.string()
        self._extractor = Extractor(schema, **options)

    def __call__(self, batch: pa.Table) -> pa.Table:
        names = batch.column_names
        if self._column not in names:
            raise ValueError(f"no column {self._column!r}; set column= to one of {names}")
        if conflicts := [name for name in self._types if self._prefix + name in names]:
            raise ValueError(f"the input already has the columns {conflicts}; set prefix=")

        texts = batch[self._column].cast(pa.large_string()).to_pylist()
        results = self._extractor.extract_many(texts)
        for name, column_type in self._types.items():
            is_json = name in _JSON_COLUMNS + _CONFIDENCE_COLUMNS
            serialize = _json.dumps if is_json else lambda cell: cell
            cells = [serialize(result[name]) if name in result else None for result in results]
            batch = batch.append_column(self._prefix + name, pa.array(cells, column_type))
        return batch


def extract(
    dataset: Any,
    schema: Schema,
    *,
    workers: int,
    threads: int,
    batch_size: int = 256,
    gpus: float = 0,
    **options: Any,
) -> Any:
    """`dataset` with the columns of `ExtractStage`, on `workers` actors of `threads` cores each.

    Ray restarts a worker that dies and gives it its unfinished batches again.
    """
    from ray.data import ActorPoolStrategy

    # A worker that starts after midnight must not validate with another date.
    options = {"today": datetime.date.today(), **options, "threads": threads}
    return dataset.map_batches(
        ExtractStage,
        fn_constructor_args=(schema,),
        fn_constructor_kwargs=options,
        batch_format="pyarrow",
        batch_size=batch_size,
        compute=ActorPoolStrategy(size=workers),
        num_cpus=threads,
        num_gpus=gpus,
    )
