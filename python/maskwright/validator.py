"""The staged validator, without a model."""

import datetime
from collections import defaultdict
from collections.abc import Iterable
from os import PathLike
from zoneinfo import ZoneInfo

from . import _annotations, _checks, _json, _native
from ._types import DateOrder, Document, Schema
from .extractor import Result


class Validator:
    """Checks completions as `decode validate` does: against a schema with its `x-rules`, or against
    a regex, a list of choices or a grammar. A Pydantic model's own validators run too.

    Threads may share a validator.
    """

    def __init__(
        self,
        schema: Schema | None = None,
        *,
        regex: str | None = None,
        choice: Iterable[str] | None = None,
        grammar: str | PathLike[str] | None = None,
        date_order: DateOrder | None = None,
        time_zone: ZoneInfo | str | None = None,
        draft: str | int | None = None,
        documents: dict[str, Document] | None = None,
    ) -> None:
        if _annotations.is_annotation(schema):
            schema = _annotations.create_adapter(schema)
        # The native side reads each setting by its name, and None is its default.
        arguments = defaultdict(lambda: None, locals())
        self._native = _native.Validator(schema, draft, documents, arguments)
        self._parser = _checks.create_pydantic_parser(schema)
        self._check = _checks.combine_checks(self._parser, None)

    def validate(
        self,
        completion: str | bytes,
        *,
        text: str | None = None,
        today: datetime.date | str | None = None,
        repair: bool = False,
        coerce: Iterable[str] = (),
    ) -> Result:
        """A rejected completion is a result too, not an exception.

        `text` is the input that x-verbatim strings must occur in, and `today` is the date for
        rules. `repair` first removes code fences and the like. `coerce` implies it, and names the
        fields in which "1" may become 1.
        """
        if isinstance(completion, str):
            completion = completion.encode(errors="surrogatepass")
        if isinstance(today, datetime.date):
            today = datetime.date.isoformat(today)
        fields = [coerce] if isinstance(coerce, str) else list(coerce)
        line, value_json = self._native.validate(
            completion, text, today, fields if repair or fields else None
        )
        result = Result(_json.loads(line))
        if value_json is not None and self._check is not None and self._parser is not None:
            errors = [{"path": path, "message": text} for path, text in self._check(value_json)]
            if errors:
                return Result(stage="business", errors=errors)
            result.parsed = self._parser(value_json)
        return result
