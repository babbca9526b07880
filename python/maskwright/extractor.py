"""Extraction with a local model: prompt, masked generation, validation and retries."""

import datetime
import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from . import _annotations, _checks, _json, _native, _texts
from ._types import (
    Columns,
    DateOrder,
    Document,
    ExtraKeys,
    KeyOrder,
    Optimization,
    Quoting,
    Schema,
    Unenforced,
    Violation,
    Whitespace,
)
from .files import RunStatistics, list_columns, select_input_options

if TYPE_CHECKING:
    import pandas as pd

_MAX_PART_LENGTHS = {"instructions": 1 << 20, "examples": 256 << 20}
_MAX_EXAMPLE_COUNT = 100_000


class Result(dict[str, Any]):
    """A result line of `decode` as a dict. Only an accepted one has the key "value"."""

    parsed: Any = None
    """The accepted value as an instance, if the schema is a Pydantic model or another type."""

    @property
    def stage(self) -> str:
        return str(self["stage"])

    @property
    def accepted(self) -> bool:
        return self.stage == "accepted"

    @property
    def value(self) -> Any:
        """Raises ValueError unless the result was accepted, since None is a value too."""
        if not self.accepted:
            causes = (f"{error['path']} {error['message']}".strip() for error in self.errors)
            cause = "; ".join(causes) or "see candidate_value"
            raise ValueError(f"no value: stopped at {self.stage}: {cause}")
        return self["value"]

    @property
    def candidate_value(self) -> Any:
        """Raises ValueError unless the result stopped at "low_confidence"."""
        if "candidate_value" not in self:
            raise ValueError(f"no candidate_value: the stage is {self.stage}")
        return self["candidate_value"]

    @property
    def confidence(self) -> dict[str, float]:
        """By JSON Pointer, with the whole record under "". Empty if the result has none."""
        return {pointer: float(it) for pointer, it in self.get("confidence", {}).items()}

    @property
    def errors(self) -> list[Violation]:
        return list(self.get("errors", []))

    @property
    def dropped_paths(self) -> list[str]:
        """The JSON Pointers of hallucinated values that were set to None or omitted."""
        return list(self.get("dropped_paths", []))

    @property
    def attempts(self) -> int:
        return int(self["attempts"])


class Extractor:
    """One schema on one model. The arguments are those of `decode`, and None is its default.

    `check` gets each value that meets the schema, as an instance if the schema is a type.
    It passes the value with None or True. It rejects it with False, a message, a list of messages,
    a dict of messages by JSON Pointer, or a ValueError; a retry reports these to the model.

    Threads may share an extractor, and their calls run one at a time.
    """

    def __init__(
        self,
        schema: Schema | None = None,
        model: str | PathLike[str] | None = None,
        *,
        fields: str | None = None,
        regex: str | None = None,
        choice: Iterable[str] | None = None,
        grammar: str | PathLike[str] | None = None,
        instructions: str | None = None,
        examples: Iterable[Mapping[str, Any]] | str | PathLike[str] | None = None,
        examples_sheet: str | None = None,
        column: Columns | None = None,
        check: _checks.Check | None = None,
        retries: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        top_k: int | None = None,
        seed: int | None = None,
        max_tokens: int | None = None,
        think: int | None = None,
        grounding: bool | None = None,
        today: datetime.date | str | None = None,
        date_order: DateOrder | None = None,
        time_zone: ZoneInfo | str | None = None,
        keep_raw: bool = False,
        accept_clipped: bool | None = None,
        confidence: bool | None = None,
        min_confidence: float | None = None,
        lora: str | PathLike[str] | None = None,
        context_length: int | None = None,
        threads: int | None = None,
        parallel: int | None = None,
        gpu_layers: int | None = None,
        without: Optimization | Sequence[Optimization] | None = None,
        draft: str | int | None = None,
        documents: dict[str, Document] | None = None,
        key_order: KeyOrder | None = None,
        extra_keys: ExtraKeys | None = None,
        whitespace: Whitespace | None = None,
    ) -> None:
        # The native side reads each setting by its name, and owns its default and range.
        arguments = dict(locals())
        if fields is not None and schema is None:
            schema = _native.convert_fields(fields)
        elif fields is not None or all(it is None for it in [schema, regex, choice, grammar]):
            raise TypeError("pass either schema or fields, or else regex, choice or grammar")
        if _annotations.is_annotation(schema):
            schema = _annotations.create_adapter(schema)

        example_source: str | tuple[PathLike[str], dict[str, Any]] | None
        if isinstance(examples, str | PathLike):
            options = select_input_options({"column": column, "sheet": examples_sheet})
            example_source = (Path(examples), options)
        else:
            example_source = None if examples is None else _serialize_examples(examples)
        for name, part in [("instructions", instructions), ("examples", example_source)]:
            if isinstance(part, str) and len(part) > _MAX_PART_LENGTHS[name]:
                limit = _MAX_PART_LENGTHS[name]
                raise ValueError(f"the {name} are over the limit of {limit} characters")

        self._columns = list_columns(column)
        self._parser = _checks.create_pydantic_parser(schema)
        self._keep_raw = keep_raw
        self._check = _checks.combine_checks(self._parser, check)
        # By process id: a forked child must not wait for a lock that a parent's thread held.
        self._locks: dict[int, threading.RLock] = {}
        self._native = _native.Extractor(
            schema, model, draft, documents, instructions, example_source, arguments
        )
        self.unenforced: list[Unenforced] = self._native.unenforced
        """The keywords that the mask leaves to the validator and the retries."""

    def extract(self, text: str) -> Result:
        """Extracts from one text. A rejected completion is a result too, not an exception."""
        [result] = self.extract_many([text])
        del result["id"]
        return result

    def extract_many(
        self, texts: Iterable[str | None], *, on_result: Callable[[Result], object] | None = None
    ) -> list[Result]:
        """Extracts from many texts at once, which is several times faster than one by one.

        Results are in input order, with an "id" from 1. `on_result` gets each when it is ready,
        so it can show progress or save it. If `texts` raises an exception, the texts before it are
        extracted first. Any exception carries the results so far as `partial_results`.
        """
        if isinstance(texts, str):
            raise TypeError("extract_many takes a list of texts; for one text, call extract")
        iterator = _texts.iterate_column(texts)
        results: list[Result] = []

        def emit_result(_kind: str, line: str, value_json: str | None) -> None:
            result = Result(id=len(results) + 1, **_json.loads(line))
            if self._parser is not None and value_json is not None:
                result.parsed = self._parser(value_json)
            results.append(result)
            if on_result is not None:
                on_result(result)

        try:
            self._drive_run(self._native.start_run, (), iterator, emit_result)
        except BaseException as error:
            vars(error)["partial_results"] = results
            raise
        return results

    def extract_dataframe(
        self,
        frame: "pd.DataFrame",
        column: Columns | None = None,
        *,
        explode: str | None = None,
        progress: bool = True,
    ) -> "pd.DataFrame":
        """A copy of `frame`, with its index, and with the columns of a table of results.

        Each field's column has the dtype of its type. With `explode`, a row and its index repeat
        for each item of that array. Any exception carries the rows so far as `partial_results`.
        """
        from tqdm.auto import tqdm

        from . import _frames

        if not hasattr(type(frame), "iloc") or frame.ndim != 2:
            raise TypeError(f"frame must be a pandas.DataFrame, not a {type(frame).__name__}")
        texts = _frames.iterate_texts(frame, list_columns(column) or self._columns)
        names = [str(name) for name in frame.columns]
        columns = self._native.list_result_columns(self._keep_raw, explode, names)
        results: list[Any] = []
        with tqdm(total=len(frame), unit=" records", disable=not progress) as bar:

            def add_result(_kind: str, rows_json: str, _value_json: str | None) -> None:
                results.append(_json.loads(rows_json))
                bar.update()

            try:
                self._drive_run(self._native.start_table_run, (explode,), texts, add_result)
            except BaseException as error:
                vars(error)["partial_results"] = _frames.append_results(frame, columns, results)
                raise
        return _frames.append_results(frame, columns, results)

    def extract_file(
        self,
        input: str | PathLike[str],
        output: str | PathLike[str],
        *,
        column: Columns | None = None,
        id_column: str | None = None,
        sheet: str | None = None,
        header_line: int | None = None,
        quoting: Quoting | None = None,
        encoding: str | None = None,
        input_format: str | None = None,
        limit: int | None = None,
        explode: str | None = None,
        overwrite: bool = False,
        retry_failed: bool = False,
        progress: bool = True,
    ) -> RunStatistics:
        """The run of `decode --input --output`. The same call, or that command, resumes it."""
        from tqdm.auto import tqdm

        column = list_columns(column) or self._columns
        arguments = dict(locals())
        if limit is not None and limit < 1:
            raise ValueError(f"limit: invalid value {limit}; expected 1 or more")
        bar: Any = None
        statistics: list[RunStatistics] = []

        def handle_event(kind: str, content: str, detail: str | None) -> None:
            nonlocal bar
            if kind == "started":
                counts = {"initial": int(content), "total": int(detail or 0)}
                bar = tqdm(**counts, unit=" records", disable=not progress)
            elif kind == "progress":
                bar.update(int(content) - bar.n)
            else:
                statistics.append(RunStatistics(_json.loads(content), detail or ""))

        try:
            job = (arguments, select_input_options(arguments))
            self._drive_run(self._native.start_file_run, job, iter(()), handle_event)
        finally:
            if bar is not None:
                bar.close()
        return statistics[0]

    def _drive_run(
        self,
        start_run: Callable[..., _native.Run],
        job: tuple[Any, ...],
        texts: Iterator[object],
        handle_event: Callable[[str, str, str | None], None],
    ) -> None:
        """Starts a native run with the arguments `job`, and handles its events.

        Callbacks run here and not under a native frame, because the interpreter terminates a
        daemon thread by unwinding its stack, which aborts the process in Rust code.
        """
        input_error: Exception | None = None
        record_id = 0
        with self._locks.setdefault(os.getpid(), threading.RLock()):
            run = start_run(self._keep_raw, self._check is not None, *job)
            try:
                while event := run.receive_event():
                    if event[0] == "text":
                        record_id += 1
                        try:
                            text = _texts.normalize_text(next(texts), record_id)
                        except Exception as error:  # noqa: BLE001 - raised again below
                            input_error = None if isinstance(error, StopIteration) else error
                            run.end_input()
                        else:
                            run.send_text(text)
                    elif event[0] == "check" and self._check is not None:
                        run.send_violations(self._check(event[1]))
                    elif event[0] == "notice":
                        logging.getLogger("maskwright").warning("%s", event[1])
                    else:
                        handle_event(*event)
                if input_error is not None:
                    raise input_error
            finally:
                run.close()
                # The traceback refers to this frame, so the variable would form a reference cycle.
                del input_error


def _serialize_examples(examples: Iterable[Mapping[str, Any]]) -> str:
    example_list = list(examples)
    if len(example_list) > _MAX_EXAMPLE_COUNT:
        raise ValueError(f"the examples are over the limit of {_MAX_EXAMPLE_COUNT} items")
    for number, example in enumerate(example_list, 1):
        has_text = isinstance(example, Mapping) and isinstance(example.get("text"), str)
        if not (has_text and "expected" in example):
            raise ValueError(f'example {number} is not {{"text": "...", "expected": ...}}')
    return _json.dumps(example_list)
