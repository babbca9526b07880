"""Time the first mask and the step of each engine on regexes and grammars; see ../../README.md."""

import argparse
import gc
import statistics
import sys
import time
from typing import NamedTuple

import engines
from cases import Case, load_cases
from engines import Compile, Engine, consume_tokens

import maskwright as mw

# After this much CPU time on a case, an engine starts no further round or chunk of steps.
MAX_CASE_SECONDS = 0.5
# The clock is read once for this many steps.
CHUNK_LENGTH = 16


class Timing(NamedTuple):
    """In microseconds of CPU time."""

    first_mask: float
    mean_step: float


def measure_first_use(
    compile_case: Compile, token_lists: list[list[int]], should_check: bool = False
) -> Timing:
    """Compiles anew, so no state is warm. Each step advances by a token and fills the next mask."""
    clock = time.process_time_ns
    start = clock()
    start_sequence = compile_case()
    sequence = start_sequence()
    sequence.fill_mask()
    first_mask, step_time, step_count = clock() - start, 0, 0
    for index, tokens in enumerate(token_lists):
        fill_mask, advance, _ = start_sequence() if index else sequence
        for offset in range(0, len(tokens), CHUNK_LENGTH):
            if step_time > MAX_CASE_SECONDS * 1e9:
                break
            chunk = tokens[offset : offset + CHUNK_LENGTH]
            start = clock()
            for token in chunk:
                advance(token)
                fill_mask()
            step_time += clock() - start
            step_count += len(chunk)
    if should_check and not all(consume_tokens(start_sequence(), it) for it in token_lists):
        raise ValueError("it rejects a valid text")
    return Timing(first_mask / 1e3, step_time / 1e3 / step_count)


def measure_case(
    case: Case, engines_by_name: dict[str, Engine], vocabulary: mw.Vocabulary, round_count: int
) -> dict[str, Timing]:
    """The median timings of the engines that support `case` and allow the tokens of its texts."""
    token_lists = [vocabulary.encode(text) for text in case.texts]
    compilers = {name: it for name, engine in engines_by_name.items() if (it := engine(case))}
    rounds: dict[str, list[Timing]] = {}
    seconds = dict.fromkeys(compilers, 0.0)
    for index in range(round_count):
        for name in [name for name in compilers if seconds[name] < MAX_CASE_SECONDS]:
            start = time.process_time()
            try:
                timing = measure_first_use(compilers[name], token_lists, index == 0)
            except (ValueError, RuntimeError) as error:
                print(f"{name} fails {case.name}: {str(error).splitlines()[0]}")
                del compilers[name]
                continue
            rounds.setdefault(name, []).append(timing)
            seconds[name] += time.process_time() - start
    medians = {
        name: Timing(*map(statistics.median, zip(*timings, strict=True)))
        for name, timings in rounds.items()
    }
    print(case.name, medians, file=sys.stderr, flush=True)
    return medians


def format_figure(value: float) -> str:
    return f"{value:,.{(value < 100) + (value < 10)}f}"


def print_table(measure: str, names: list[str], results: dict[str, dict[str, Timing]]) -> None:
    print(f"\n| {measure.replace('_', ' ')} | {' | '.join(names)} | llguidance ÷ maskwright |")
    print("| --- " * (len(names) + 2) + "|")
    ratios = []
    for case_name, timings in results.items():
        values = {name: getattr(timing, measure) for name, timing in timings.items()}
        ratios.append(values["llguidance"] / values["maskwright"])
        cells = [format_figure(values[name]) if name in values else "" for name in names]
        print(f"| {case_name} | {' | '.join(cells)} | {format_figure(ratios[-1])} |")
    mean = format_figure(statistics.geometric_mean(ratios))
    print(f"| geometric mean {'| ' * len(names)}| {mean} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    engines.add_arguments(parser)
    parser.add_argument("--xgrammar", action="store_true", help="time XGrammar too")
    parser.add_argument("--rounds", type=int, default=7, help="the maximum for each case")
    arguments = parser.parse_args()
    vocabulary = mw.Vocabulary.from_tokenizer_file(arguments.tokenizer, [engines.END_TOKEN])
    engines_by_name = {
        "maskwright": engines.create_maskwright(vocabulary),
        "llguidance": engines.create_llguidance(arguments.tokenizer, vocabulary),
    }
    if arguments.xgrammar:
        engines_by_name["XGrammar"] = engines.create_xgrammar(vocabulary)
    if arguments.libllama:
        engines_by_name["llama.cpp"] = engines.create_llama_cpp(
            arguments.libllama, arguments.llama_cpp, len(vocabulary)
        )
    gc.disable()
    results = {
        case.name: measure_case(case, engines_by_name, vocabulary, arguments.rounds)
        for case in load_cases(arguments.llama_cpp)
        if arguments.filter in case.name
    }
    for measure in Timing._fields:
        print_table(measure, list(engines_by_name), results)


if __name__ == "__main__":
    main()
