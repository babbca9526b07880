"""One interface over maskwright, llguidance, XGrammar and llama.cpp's grammar sampler."""

import argparse
import ctypes
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cases import Case

import maskwright as mw

# Llama 3's <|end_of_text|>.
END_TOKEN = 128001


class Sequence(NamedTuple):
    """The engine's own methods where possible, bound, so that no Python frame is timed."""

    fill_mask: Callable[[], object]
    advance: Callable[[int], object]
    allows: Callable[[int], bool]


# Compiles a grammar, and returns a function that starts sequences.
Compile = Callable[[], Callable[[], Sequence]]
# Does what is not timed, such as converting the syntax. None means that the syntax is unsupported.
Engine = Callable[[Case], Compile | None]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tokenizer", type=Path, required=True, help="Llama 3's tokenizer.json")
    parser.add_argument("--llama-cpp", type=Path, required=True, help="llama.cpp's sources")
    parser.add_argument("--libllama", type=Path, help="llama.cpp as a shared library")
    parser.add_argument("--filter", default="", help="only the cases whose name contains this")


def create_maskwright(vocabulary: mw.Vocabulary) -> Engine:
    bits = vocabulary.new_mask()

    def start_sequence(constraint: mw.Constraint) -> Sequence:
        matcher = constraint.matcher()

        def allows_token(token: int) -> bool:
            matcher.fill_mask(bits)
            return bool(bits[token // 32] >> (token % 32) & 1)

        return Sequence(partial(matcher.fill_mask, bits), matcher.advance, allows_token)

    def compile_case(case: Case) -> Callable[[], Sequence]:
        if case.syntax == "regex":
            return partial(start_sequence, mw.Constraint.from_regex(case.source, vocabulary))
        constraint = mw.Constraint.from_grammar(case.source, vocabulary, case.syntax)
        return partial(start_sequence, constraint)

    return lambda case: partial(compile_case, case)


def create_llguidance(tokenizer_path: Path, vocabulary: mw.Vocabulary) -> Engine:
    import llguidance
    from llguidance.gbnf_to_lark import gbnf_to_lark

    tokenizer = llguidance.LLTokenizer(str(tokenizer_path), eos_token=END_TOKEN)
    bits = vocabulary.new_mask()
    address = bits.ctypes.data

    def start_sequence(matcher: llguidance.LLMatcher) -> Sequence:
        def allows_token(token: int) -> bool:
            if token == END_TOKEN:
                return matcher.is_accepting()
            return matcher.validate_tokens([token]) == 1

        # A reset keeps the lexer's lazy tables, and the raw pointer is its fastest way to a mask.
        matcher.reset()
        fill_mask = partial(matcher.unsafe_compute_mask_ptr, address, bits.nbytes)
        return Sequence(fill_mask, matcher.consume_token, allows_token)

    def compile_lark(lark: str) -> Callable[[], Sequence]:
        matcher = llguidance.LLMatcher(tokenizer, lark, log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error())
        return partial(start_sequence, matcher)

    def prepare_case(case: Case) -> Compile:
        if case.syntax == "regex":
            return partial(compile_lark, f"start: /{llguidance.regex_to_lark(case.source, 'dw')}/")
        lark = gbnf_to_lark(case.source) if case.syntax == "gbnf" else case.source
        return partial(compile_lark, lark)

    return prepare_case


def create_xgrammar(vocabulary: mw.Vocabulary) -> Engine:
    import xgrammar

    tokens = [vocabulary.token_bytes(token) or b"" for token in range(len(vocabulary))]
    tokenizer = xgrammar.TokenizerInfo(tokens, stop_token_ids=[END_TOKEN])
    compiler = xgrammar.GrammarCompiler(tokenizer, max_threads=1, cache_enabled=False)
    bitmask = xgrammar.allocate_token_bitmask(1, len(vocabulary))

    def start_sequence(grammar: Any) -> Sequence:
        matcher = xgrammar.GrammarMatcher(grammar)
        fill_mask = partial(matcher.fill_next_token_bitmask, bitmask)

        def allows_token(token: int) -> bool:
            return bool(matcher.fork().accept_token(token))

        return Sequence(fill_mask, matcher.accept_token, allows_token)

    def compile_case(case: Case) -> Callable[[], Sequence]:
        if case.syntax == "regex":
            return partial(start_sequence, compiler.compile_regex(case.source))
        is_lark = case.syntax == "lark"
        grammar = xgrammar.Grammar.from_lark(case.source) if is_lark else case.source
        return partial(start_sequence, compiler.compile_grammar(grammar))

    return lambda case: partial(compile_case, case)


class ModelParameters(ctypes.Structure):
    """`llama_model_params`, with names for only the field that is set."""

    _fields_ = (
        ("pointers", ctypes.c_void_p * 2),
        ("integers", ctypes.c_int32 * 5),
        ("callbacks", ctypes.c_void_p * 4),
        ("vocab_only", ctypes.c_bool),
        ("flags", ctypes.c_bool * 7),
    )


class Candidates(ctypes.Structure):
    """`llama_token_data_array`."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("selected", ctypes.c_int64),
        ("sorted", ctypes.c_bool),
    )


def create_llama_cpp(library_path: Path, sources: Path, token_count: int) -> Engine:
    library, pointer, text = ctypes.CDLL(str(library_path)), ctypes.c_void_p, ctypes.c_char_p

    def bind_function(name: str, result_type: Any, *argument_types: Any) -> Any:
        return ctypes.CFUNCTYPE(result_type, *argument_types)((name, library))

    parameters = bind_function("llama_model_default_params", ModelParameters)()
    parameters.vocab_only = True
    load_model = bind_function("llama_model_load_from_file", pointer, text, ModelParameters)
    model = load_model(bytes(sources / "models/ggml-vocab-llama-bpe.gguf"), parameters)
    vocabulary = bind_function("llama_model_get_vocab", pointer, pointer)(model)
    create_sampler = bind_function("llama_sampler_init_grammar", pointer, pointer, text, text)
    apply = bind_function("llama_sampler_apply", None, pointer, ctypes.POINTER(Candidates))
    accept = bind_function("llama_sampler_accept", None, pointer, ctypes.c_int32)
    entries = np.zeros(token_count, [("id", "i4"), ("logit", "f4"), ("probability", "f4")])
    entries["id"] = np.arange(token_count)

    def apply_sampler(sampler: int, start: int, end: int) -> bool:
        """Masks the tokens from `start` to `end`, and returns whether the first is allowed."""
        entries["logit"][start:end] = 0
        apply(sampler, Candidates(entries[start:].ctypes.data, end - start, -1, False))
        return bool(entries["logit"][start] == 0)

    def start_sequence(source: bytes) -> Sequence:
        sampler = create_sampler(vocabulary, source, b"root")
        if not sampler:
            raise ValueError("llama.cpp rejects the grammar")
        return Sequence(
            partial(apply_sampler, sampler, 0, token_count),
            partial(accept, sampler),
            lambda token: apply_sampler(sampler, token, token + 1),
        )

    def prepare_case(case: Case) -> Compile | None:
        start = partial(start_sequence, case.source.encode())
        return (lambda: start) if case.syntax == "gbnf" else None

    return prepare_case


def consume_tokens(sequence: Sequence, tokens: list[int]) -> bool:
    """Advances while `tokens` are allowed, and returns whether all were."""
    for token in tokens:
        if not sequence.allows(token):
            return False
        sequence.advance(token)
    return True


def accepts_tokens(sequence: Sequence, tokens: list[int]) -> bool:
    return consume_tokens(sequence, tokens) and sequence.allows(END_TOKEN)
