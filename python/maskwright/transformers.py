"""Masks for `model.generate` of Hugging Face transformers."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ._native import Constraint, Matcher, Vocabulary
from ._pickling import load_tokenizer_json
from ._texts import iterate_column
from .errors import MatchError, VocabularyError


def vocabulary_of(tokenizer: Any, eos_token_ids: Sequence[int] | None = None) -> Vocabulary:
    """The vocabulary of a transformers tokenizer. The end token defaults to the tokenizer's own."""
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise VocabularyError("this tokenizer has no tokenizer.json; load its fast version")
    if eos_token_ids is None:
        if tokenizer.eos_token_id is None:
            raise VocabularyError("this tokenizer names no end token; pass eos_token_ids")
        eos_token_ids = [tokenizer.eos_token_id]
    return load_tokenizer_json(tokenizer.backend_tokenizer.to_str().encode(), eos_token_ids)


def _identify_generate_call() -> object | None:
    """An object that is unique to the enclosing call of `generate`, or None outside one.

    transformers does not tell a processor when a call starts, and the token ids cannot: a prompt
    that extends the previous one looks like a step, or like the rollback of a draft. The outermost
    call counts, because an assistant model's `generate` runs inside it.
    """
    frame, outermost = inspect.currentframe(), None
    while frame is not None:
        module_name = frame.f_globals.get("__name__", "")
        if frame.f_code.co_name == "generate" and module_name.startswith("transformers."):
            outermost = frame
        frame = frame.f_back
    if outermost is None:
        return None
    # A reference to the frame itself would keep its KV cache alive after the call.
    call_id: object = outermost.f_locals.setdefault("_maskwright_call_id", object())
    return call_id


class _Row:
    """A matcher that follows one row of the batch, also when a beam or a draft rewrites it."""

    def __init__(self, matcher: Matcher, end_tokens: Sequence[int]) -> None:
        self.matcher = matcher
        self._end_tokens = end_tokens
        self._consumed: NDArray[np.int64] = np.empty(0, np.int64)

    def sync_tokens(self, tokens: NDArray[np.int64]) -> bool:
        """False if the row has ended, or is a discarded beam or draft that left the mask."""
        common_length = min(len(tokens), len(self._consumed))
        differences = np.flatnonzero(tokens[:common_length] != self._consumed[:common_length])
        valid_length = int(differences[0]) if len(differences) else common_length
        self.matcher.rollback(len(self._consumed) - valid_length)
        for token in tokens[valid_length:].tolist():
            if token in self._end_tokens:
                break
            try:
                self.matcher.advance(token)
            except MatchError:
                break
            valid_length += 1
        self._consumed = tokens[:valid_length]
        return valid_length == len(tokens)


class LogitsProcessor:
    """Allows only the constraint's tokens. Works with batches, sampling and beam search.

    `texts` holds each prompt's text where the schema has x-verbatim. A processor serves one call of
    `generate` at a time, and resets with each call.
    """

    def __init__(self, constraint: Constraint, texts: Sequence[str] | None = None) -> None:
        self._constraint = constraint
        self._texts: Sequence[str | None] = (
            [texts] if texts is None or isinstance(texts, str) else list(iterate_column(texts))
        )
        self._end_tokens = constraint.vocabulary.eos_token_ids
        self._prompts: NDArray[np.int64] = np.empty((0, 0), np.int64)
        self._previous_ids = self._prompts
        self._call_id: object | None = None
        self._rows: list[_Row] = []

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        ids = input_ids.cpu().numpy().copy()
        call_id = _identify_generate_call()
        if call_id is not self._call_id or not self._is_continuation(ids):
            self._reset_rows(ids)
        self._call_id, self._previous_ids = call_id, ids

        logit_count = scores.shape[1]
        word_count = max(self._constraint.vocabulary.mask_words, -(-logit_count // 32))
        bits = np.zeros((len(ids), word_count), "<u4")
        live = [
            row.sync_tokens(tokens)
            for row, tokens in zip(self._rows, ids[:, self._prompts.shape[1] :], strict=True)
        ]
        for index in np.flatnonzero(live):
            self._rows[index].matcher.fill_mask(bits[index])
        allowed = np.unpackbits(bits.view(np.uint8), axis=1, count=logit_count, bitorder="little")
        scores = scores.masked_fill(torch.from_numpy(allowed == 0).to(scores.device), -np.inf)

        # Sampling needs a finite score in every row, even in one whose output is not used.
        scores[
            [index for index, is_live in enumerate(live) if not is_live], self._end_tokens[0]
        ] = 0
        if scores.amax(dim=1).isneginf().any():
            raise MatchError(
                "another setting, such as min_new_tokens or no_repeat_ngram_size, "
                "has banned every token that the constraint allows"
            )
        return scores

    def _is_continuation(self, ids: NDArray[np.int64]) -> bool:
        """Whether each row is its prompt, or one token after a prefix of a row of the last step."""
        if not np.array_equal(ids[:, : self._prompts.shape[1]], self._prompts):
            return False
        parents = {row[: ids.shape[1] - 1].tobytes() for row in self._previous_ids}
        return all(row[:-1].tobytes() in parents for row in ids)

    def _reset_rows(self, prompts: NDArray[np.int64]) -> None:
        texts = self._texts
        if not texts or len(prompts) % len(texts):
            raise ValueError(f"{len(texts)} texts do not fit a batch of {len(prompts)} rows")
        self._prompts = prompts
        self._rows = [
            _Row(self._constraint.matcher(text), self._end_tokens)
            for text in texts
            for _ in range(len(prompts) // len(texts))
        ]
