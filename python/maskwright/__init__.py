"""Local constrained decoding: token masks for schemas and grammars, and extraction on llama.cpp."""

from ._native import VERSION as __version__
from ._native import Constraint, Matcher, Vocabulary, fill_masks, pull, system_info
from .errors import Error, FileError, MatchError, ModelError, SchemaError, VocabularyError
from .extractor import Extractor, Result
from .files import RunStatistics, generate_schema
from .validator import Validator

__all__ = [
    "Constraint",
    "Error",
    "Extractor",
    "FileError",
    "MatchError",
    "Matcher",
    "ModelError",
    "Result",
    "RunStatistics",
    "SchemaError",
    "Validator",
    "Vocabulary",
    "VocabularyError",
    "__version__",
    "fill_masks",
    "generate_schema",
    "pull",
    "system_info",
]
