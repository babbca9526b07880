"""The exceptions that maskwright raises."""


class Error(Exception):
    """The base of the exceptions below."""


class SchemaError(Error, ValueError):
    """A schema or a grammar is malformed, unsatisfiable, or has a part that is not supported."""


class VocabularyError(Error, ValueError):
    """A vocabulary cannot be built from these tokens or this file."""


class MatchError(Error, ValueError):
    """A matcher cannot perform the operation. Its state has not changed."""


class FileError(Error, ValueError):
    """A file of records, examples or results cannot be read, written or resumed."""


class ModelError(Error, RuntimeError):
    """A model cannot be fetched, loaded or run."""
