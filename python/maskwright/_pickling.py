"""Restores pickled vocabularies. Pickles refer to these functions by name."""

import contextlib
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ._native import Vocabulary
from .errors import VocabularyError


def load_tokenizer_json(contents: bytes, eos_token_ids: Sequence[int]) -> Vocabulary:
    """The vocabulary of the `contents` of a tokenizer.json."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "tokenizer.json")
        path.write_bytes(contents)
        return Vocabulary.from_tokenizer_file(path, eos_token_ids)


def load_gguf_tokens(
    path: Path, tokens: list[bytes | None], eos_token_ids: Sequence[int]
) -> Vocabulary:
    """A vocabulary of `tokens`, with the encoder of the model at `path` if that has the same."""
    with contextlib.suppress(VocabularyError):
        vocabulary = Vocabulary.from_gguf(path)
        if tokens == [vocabulary.token_bytes(token) for token in range(len(vocabulary))]:
            return vocabulary
    return Vocabulary(tokens, eos_token_ids)
