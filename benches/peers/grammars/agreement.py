"""Check that maskwright accepts the same texts as the engine that defines each syntax."""

import argparse
import random
import string
import sys
from collections.abc import Callable

import engines
import regress
from cases import Case, load_cases
from engines import END_TOKEN, Engine, Sequence, accepts_tokens

import maskwright as mw

CHARACTERS = string.printable + "é上あ\u2028\x7f٣"
MAX_WALK_STEPS = 60


def mutate_text(text: str, rng: random.Random) -> str:
    """Replaces a short range of `text` by nothing, by a character or by another range."""
    start, source = rng.randint(0, len(text)), rng.randint(0, len(text))
    end = start + rng.choice([0, 1, 1, 1, 2, 5, len(text)])
    inserted = rng.choice(["", rng.choice(CHARACTERS), text[source : source + rng.randint(1, 8)]])
    return text[:start] + inserted + text[end:]


def generate_tokens(sequence: Sequence, pool: list[int], rng: random.Random) -> list[int]:
    """A random walk over the tokens of `pool` that `sequence` allows. It may end incomplete."""
    tokens: list[int] = []
    while len(tokens) < MAX_WALK_STEPS and not (rng.random() < 0.2 and sequence.allows(END_TOKEN)):
        token = next(filter(sequence.allows, rng.sample(pool, len(pool))), None)
        if token is None:
            break
        sequence.advance(token)
        tokens.append(token)
    return tokens


def compare_case(
    case: Case, engines_by_syntax: dict[str, Engine], vocabulary: mw.Vocabulary, text_count: int
) -> int:
    """Prints a row and each difference, and returns the number of differences."""
    compilers = [engines.create_maskwright(vocabulary)(case)]
    compilers += [engines_by_syntax[case.syntax](case)] if case.syntax != "regex" else []
    starters = [compile_case() for compile_case in compilers if compile_case is not None]
    arguments = {"regex" if case.syntax == "regex" else "grammar": case.source}
    validator = mw.Validator(**arguments)
    checks: list[Callable[[str], bool]] = [
        lambda text: validator.validate(text).accepted,
        lambda text: accepts_tokens(starters[0](), vocabulary.encode(text)),
        lambda text: accepts_tokens(starters[1](), vocabulary.encode(text)),
    ]
    if case.syntax == "regex":
        regex = regress.Regex(f"^(?:{case.source})$", "u")
        checks[2] = lambda text: regex.find(text) is not None

    rng, texts = random.Random(case.name), list(case.texts)
    pool = sorted({token for text in [*texts, *CHARACTERS] for token in vocabulary.encode(text)})
    for start_sequence in starters * (text_count // 20):
        tokens = generate_tokens(start_sequence(), pool, rng)
        output = b"".join(vocabulary.token_bytes(token) or b"" for token in tokens)
        texts.append(output.decode(errors="ignore"))
    generated = texts.copy()
    while len(texts) < text_count:
        texts.append(mutate_text(rng.choice(rng.choice([case.texts, generated])), rng))

    results = {text: [check(text) for check in checks] for text in texts}
    differences = [text for text, result in results.items() if len(set(result)) > 1]
    valid_count = sum(result[2] for result in results.values())
    print(f"| {case.name} | {len(results)} | {valid_count} | {len(differences)} |", flush=True)
    for text in sorted(differences, key=len)[:5]:
        print(f"  validator, masks, peer: {results[text]} on {text!r}", file=sys.stderr)
    return len(differences)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    engines.add_arguments(parser)
    parser.add_argument("--texts", type=int, default=1000, help="the number for each case")
    arguments = parser.parse_args()
    if arguments.libllama is None:
        parser.error("--libllama is required")
    vocabulary = mw.Vocabulary.from_tokenizer_file(arguments.tokenizer, [END_TOKEN])
    engines_by_syntax = {
        "lark": engines.create_llguidance(arguments.tokenizer, vocabulary),
        "gbnf": engines.create_llama_cpp(arguments.libllama, arguments.llama_cpp, len(vocabulary)),
    }
    print("| case | distinct texts | valid | differences |\n| --- | --- | --- | --- |")
    cases = [case for case in load_cases(arguments.llama_cpp) if arguments.filter in case.name]
    counts = [compare_case(case, engines_by_syntax, vocabulary, arguments.texts) for case in cases]
    sys.exit(any(counts))


if __name__ == "__main__":
    main()
