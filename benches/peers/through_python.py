"""Time the first mask and the step of maskwright, llguidance and glrmask through Python.

The method is that of the Rust program beside this file; see ../README.md.
"""

import argparse
import gc
import json
import os
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import glrmask
import llguidance
import numpy as np
from numpy.typing import NDArray

import maskwright as mw

Bits = NDArray[np.int32]
MEASURES = ("first mask", "step, first use", "step, warm")
STATISTICS = ("mean", "p50", "p99", "p99.9", "max")


class Sequence(NamedTuple):
    """The engine's own methods, bound, so that no Python frame is timed."""

    fill_mask: Callable[[], object]
    advance: Callable[[int], object]
    is_complete: Callable[[], bool]


# From a schema's text to a function that starts sequences.
Compile = Callable[[str], Callable[[], Sequence]]


def ours(path: Path, end_token: int, bits: Bits, key_order: Any) -> Compile:
    vocabulary = mw.Vocabulary.from_tokenizer_file(path, [end_token])

    def start(constraint: mw.Constraint) -> Sequence:
        matcher = constraint.matcher()
        return Sequence(partial(matcher.fill_mask, bits), matcher.advance, matcher.is_complete)

    return lambda schema: partial(start, mw.Constraint(schema, vocabulary, key_order=key_order))


def llguidance_engine(path: Path, end_token: int, bits: Bits) -> Compile:
    tokenizer = llguidance.LLTokenizer(str(path), eos_token=end_token)
    address = bits.ctypes.data

    def start(matcher: llguidance.LLMatcher) -> Sequence:
        # A reset keeps the lexer's lazy tables, and the raw pointer is its fastest way to a mask.
        matcher.reset()
        fill_mask = partial(matcher.unsafe_compute_mask_ptr, address, bits.nbytes)
        return Sequence(fill_mask, matcher.consume_token, matcher.is_accepting)

    def compile_schema(schema: str) -> Callable[[], Sequence]:
        grammar = llguidance.LLMatcher.grammar_from_json_schema(schema)
        matcher = llguidance.LLMatcher(tokenizer, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error())
        return partial(start, matcher)

    return compile_schema


def glrmask_engine(table: dict[int, bytes], bits: Bits) -> Compile:
    vocabulary = glrmask.Vocab.from_id_to_bytes(table)

    def start(constraint: glrmask.Constraint) -> Sequence:
        state = constraint.start()
        return Sequence(partial(state.fill_mask, bits), state.commit_token, state.is_accepting)

    def compile_schema(schema: str) -> Callable[[], Sequence]:
        grammar = glrmask.Grammar.from_json_schema(schema)
        return partial(
            start, grammar.compile(vocabulary, mask_strategy=glrmask.MaskStrategy.FAST_MASKS)
        )

    return compile_schema


@dataclass
class Case:
    schema: str
    valid: list[list[int]]
    invalid: list[list[int]]
    # For each engine that passed, the nanoseconds of each measure.
    readings: dict[str, tuple[list[int], ...]] = field(default_factory=dict)


def read_cases(arguments: argparse.Namespace, vocabulary: mw.Vocabulary) -> Iterator[Case]:
    files = sorted(arguments.maskbench.glob("*.json"))
    if arguments.cases_of:
        names = set(json.loads(arguments.cases_of.read_text())["timed_cases"])
        files = [file for file in files if f"{file.parent.name}/{file.stem}" in names]
    random.Random(arguments.seed).shuffle(files)
    for file in files[: arguments.sample]:
        group = json.loads(file.read_text(encoding="utf-8"))
        case = Case(json.dumps(group["schema"], ensure_ascii=False), [], [])
        try:
            for test in group.get("tests", []):
                tokens = vocabulary.encode(json.dumps(test["data"], ensure_ascii=False))
                (case.valid if test["valid"] else case.invalid).append(tokens)
        except ValueError:  # A lone surrogate, say, which no engine could be given.
            continue
        yield case


def replay(sequence: Sequence, tokens: list[int], bits: Bits, steps: list[int]) -> bool:
    """Whether each token is in its mask and the end is complete."""
    fill_mask, advance, is_complete = sequence
    clock, words = time.perf_counter_ns, memoryview(bits)
    for token in tokens:
        start = clock()
        fill_mask()
        advance(token)
        end = clock()
        if not words[token >> 5] >> (token & 31) & 1:
            return False
        steps.append(end - start)
    return is_complete()


def lets_through(sequence: Sequence, tokens: list[int], bits: Bits) -> bool:
    """Unlike `replay`, it never takes a token outside the mask, which would spoil the sequence."""
    for token in tokens:
        sequence.fill_mask()
        if not int(bits[token >> 5]) >> (token & 31) & 1:
            return False
        sequence.advance(token)
    return sequence.is_complete()


def measure(compile_schema: Compile, case: Case, bits: Bits) -> tuple[list[int], ...] | None:
    """None unless the engine passes the case."""
    try:
        began = time.perf_counter_ns()
        start = compile_schema(case.schema)
        start().fill_mask()
        readings: tuple[list[int], ...] = ([time.perf_counter_ns() - began], [], [])
        for steps in readings[1:]:
            if not all(replay(start(), tokens, bits, steps) for tokens in case.valid):
                return None
        return (
            None
            if any(lets_through(start(), tokens, bits) for tokens in case.invalid)
            else readings
        )
    except (ValueError, RuntimeError):
        return None


def clock_cost() -> float:
    clock, readings = time.perf_counter_ns, []
    for _ in range(20_000):
        start = clock()
        end = clock()
        readings.append(end - start)
    return float(np.mean(sorted(readings)[:18_000]))


def summarise(nanoseconds: list[int], cost: float) -> dict[str, float]:
    times = (np.array(nanoseconds) - cost) / 1e3
    quantiles = np.quantile(times, [0.5, 0.99, 0.999, 1], method="inverted_cdf")
    return dict(zip(STATISTICS, map(float, [times.mean(), *quantiles]), strict=True))


def print_report(report: dict[str, Any]) -> None:
    print(
        f"Every engine passes {report['timed_cases']} of {report['cases']} cases. "
        f"Microseconds, less {report['clock_cost']:.3f} for the clock."
    )
    engines = report["engines"]
    for title in MEASURES:
        heads = [*STATISTICS, *(f"{name} ratio" for name in STATISTICS[:3])]
        print(f"\n{title:<22}" + "".join(f"{head:>12}" for head in heads))
        for name, figures in engines.items():
            own, base = figures[title], engines["maskwright"][title]
            times = "".join(f"{own[key]:>12.2f}" for key in STATISTICS)
            print(
                f"{name:<22}{times}"
                + "".join(f"{own[key] / base[key]:>11.2f}x" for key in STATISTICS[:3])
            )
    print(f"\n{'':<22}{'passes':>12}{'vocabulary, ms':>18}")
    for name, figures in engines.items():
        print(f"{name:<22}{figures['passed']:>12}{figures['preparation'] / 1e3:>18.1f}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskbench", type=Path, help="a MaskBench directory")
    parser.add_argument("--tokenizer", type=Path, required=True, help="a tokenizer.json")
    parser.add_argument("--sample", type=int, help="at most this many cases, chosen at random")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases-of", type=Path, help="only those timed in the Rust program's JSON")
    parser.add_argument("--turn", type=int, default=25, help="cases that an engine runs in a row")
    parser.add_argument("--seconds", type=float, default=np.inf, help="start no turn after this")
    parser.add_argument("--json", type=Path, help="write the report here")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    os.environ["RAYON_NUM_THREADS"] = "1"
    path = arguments.tokenizer
    added = json.loads(path.read_text(encoding="utf-8"))["added_tokens"]
    end_token = next(token["id"] for token in added if token["special"])
    vocabulary = mw.Vocabulary.from_tokenizer_file(path, [end_token])
    table = {
        token: text for token in range(len(vocabulary)) if (text := vocabulary.token_bytes(token))
    }
    bits = vocabulary.new_mask()
    cases = list(read_cases(arguments, vocabulary))
    gc.disable()

    # Ours and llguidance read the file; glrmask has no reader, and is handed the tokens.
    builders = {
        "maskwright": partial(ours, path, end_token, bits, "declared"),
        "maskwright, guided": partial(ours, path, end_token, bits, "guided"),
        "maskwright, any": partial(ours, path, end_token, bits, "any"),
        "llguidance": partial(llguidance_engine, path, end_token, bits),
        "glrmask": partial(glrmask_engine, table, bits),
    }
    engines, figures = {}, {}
    for name, build in builders.items():
        began = time.perf_counter()
        engines[name] = build()
        engines[name]('{"type": "string"}')().fill_mask()
        figures[name] = {"preparation": (time.perf_counter() - began) * 1e6}

    done: list[Case] = []
    deadline = time.monotonic() + arguments.seconds
    while (turn := cases[len(done) : len(done) + arguments.turn]) and time.monotonic() < deadline:
        for name, engine in engines.items():
            for case in turn:
                if readings := measure(engine, case, bits):
                    case.readings[name] = readings
        done += turn

    timed = [case for case in done if len(case.readings) == len(engines)]
    if not any(case.valid for case in timed):
        raise SystemExit("no case with an instance is passed by every engine")
    cost = clock_cost()
    summaries: dict[str, dict[str, Any]] = {}
    for name in engines:
        summaries[name] = {**figures[name], "passed": sum(name in case.readings for case in done)}
        for index, title in enumerate(MEASURES):
            times = [reading for case in timed for reading in case.readings[name][index]]
            summaries[name][title] = summarise(times, cost)
    report = {
        "cases": len(done),
        "timed_cases": len(timed),
        "clock_cost": cost / 1e3,
        "engines": summaries,
    }
    print_report(report)
    if arguments.json:
        arguments.json.write_text(json.dumps(report, indent=2) + "\n")


if __name__ == "__main__":
    main()
