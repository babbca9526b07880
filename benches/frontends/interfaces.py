"""Times each feature through the command line, Python and the server, at two sizes.

The second size is ten times the first, so a ratio well over 10 is work that grows faster than its
input. The model's time does: attention is quadratic in a text's length.
"""

import argparse
import json
import random
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from serving import Server, build_chat_body, start_server

import maskwright as mw

Schema = dict[str, Any]
Run = Callable[[], object]
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
QUOTE = {"type": "string", "x-verbatim": True, "maxLength": 40}
QUESTION = "Will it rain in Shanghai tomorrow?"
WORDS = ["rain", "wind", "harbour", "north", "Tuesday", "上海", "下雨", "cold", "the", "of", "42"]


def generate_text(words: int) -> str:
    return " ".join(random.Random(words).choices(WORDS, k=words))


def build_object_schema(fields: Schema) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields)}


def build_wide_schema(fields: int) -> Schema:
    return build_object_schema({f"field{index}": {"type": "string"} for index in range(fields)})


def build_enum_schema(names: int) -> Schema:
    return build_object_schema(
        {"code": {"enum": [f"item-{index * 7919:x}" for index in range(names)]}}
    )


def build_rows_schema(count: int) -> Schema:
    row = build_object_schema({"ok": {"type": "boolean"}})
    return {"type": "array", "items": row, "minItems": count, "maxItems": count}


def generate_questions(count: int) -> list[str]:
    return [f"Will it rain in Town{index} tomorrow?" for index in range(count)]


def iter_unique_item_cases(count: int) -> Iterator[tuple[str, Schema, list[Any]]]:
    """Arrays of unique items, where a step depends on the earlier items."""
    names = [f"name{index}" for index in range(count)]
    row = build_object_schema({"id": {"type": "integer"}, "name": {"type": "string"}})
    objects = [{"id": index, "name": name} for index, name in enumerate(names)]
    yield "40 unique objects", {"items": row}, objects
    bounded = {"type": "integer", "minimum": 0, "maximum": 1000}
    numbers = random.Random(0).sample(range(1000), count)
    yield "40 unique integers up to 1,000", {"items": bounded}, numbers
    keywords = {"items": {"type": "string"}, "contains": {"const": names[-1]}}
    yield "40 unique strings, the last for `contains`", keywords, names


class Bench:
    def __init__(self, decode: str, model: str, directory: Path, server: Server) -> None:
        self.decode, self.model, self.directory, self.server = decode, model, directory, server
        self.vocabulary = mw.Vocabulary.from_gguf(model)

    def write_file(self, content: Any, suffix: str = ".json") -> str:
        path = self.directory / f"{len(list(self.directory.iterdir()))}{suffix}"
        lines = content if suffix == ".jsonl" else [content]
        text = content if suffix == ".txt" else "\n".join(map(json.dumps, lines))
        path.write_text(text, encoding="utf-8")
        return str(path)

    def prepare_command(self, *arguments: str) -> Run:
        def run() -> None:
            done = subprocess.run([self.decode, *arguments], capture_output=True, check=False)
            if done.returncode not in (0, 1):
                raise SystemExit(done.stderr.decode())

        return run

    def prepare_model_command(self, schema: Schema, *arguments: str) -> Run:
        return self.prepare_command(
            *arguments, "--schema", self.write_file(schema), "--model", self.model
        )

    def iter_extraction_runs(self, schema: Schema, texts: list[str]) -> Iterator[tuple[str, Run]]:
        """The command line's time includes loading the model; the others' does not."""
        records = self.write_file(texts, ".jsonl")
        yield (
            "command line",
            self.prepare_model_command(schema, "--input", records, "--accept-clipped"),
        )
        extractor = mw.Extractor(schema, self.model, accept_clipped=True)
        yield "Python", partial(extractor.extract_many, texts)
        bodies = [build_chat_body([{"role": "user", "content": text}], schema) for text in texts]
        yield "server", partial(self.post_all, bodies)

    def post_all(self, bodies: list[bytes]) -> None:
        for start in range(0, len(bodies), 32):
            for connection in [self.server.send(body) for body in bodies[start : start + 32]]:
                response = connection.getresponse()
                if response.status != 200:
                    raise SystemExit(response.read().decode())
                connection.close()

    def prepare_mask_run(self, schema: Schema, completion: Any, text: str | None = None) -> Run:
        tokens = self.vocabulary.encode(json.dumps(completion, ensure_ascii=False))
        bits = self.vocabulary.new_mask()

        def run() -> None:
            matcher = mw.Constraint(schema, self.vocabulary).matcher(text)
            for token in tokens:
                matcher.fill_mask(bits)
                matcher.advance(token)

        return run

    def iter_cases(self, scale: int) -> Iterator[tuple[str, str, Run]]:
        for name, schema, texts in [
            ("20 records", CITY, generate_questions(20 * scale)),
            (
                "a text of 400 words",
                build_object_schema({"quote": QUOTE}),
                [generate_text(400 * scale)],
            ),
            ("a completion of 30 rows", build_rows_schema(30 * scale), [QUESTION]),
            ("an enum of 5,000 names", build_enum_schema(5000 * scale), [QUESTION]),
        ]:
            for interface, run in self.iter_extraction_runs(schema, texts):
                yield name, interface, run

        text = generate_text(2000 * scale)
        quotes = [text[start : start + 30] for start in range(0, len(text), len(text) // 100)]
        quoting = {"type": "array", "items": QUOTE}
        yield "100 quotes from 10 KB", "Python masks", self.prepare_mask_run(quoting, quotes, text)
        completion = [{"ok": True}] * 3000 * scale
        yield (
            "3,000 rows",
            "Python masks",
            self.prepare_mask_run(build_rows_schema(len(completion)), completion),
        )
        for name, keywords, items in iter_unique_item_cases(40 * scale):
            schema = {"type": "array", "uniqueItems": True, **keywords}
            yield name, "Python masks", self.prepare_mask_run(schema, items)

        validate = partial(self.prepare_command, "validate", "--schema")
        completions = self.write_file([{"city": "Oslo"}] * 100_000 * scale, ".jsonl")
        long_completion = self.write_file([{"ok": True}] * 7000 * scale)
        quoted = [self.write_file(quotes), "--text-file", self.write_file(text, ".txt")]
        fixtures = [{"text": it, "expected": {"city": "x"}} for it in generate_questions(4 * scale)]
        compare = ["compare", "--fixtures", self.write_file(fixtures, ".jsonl")]
        for name, run in [
            (
                "validate, 100,000 completions",
                validate(self.write_file(CITY), "--lines", completions),
            ),
            (
                "validate, 7,000 rows",
                validate(self.write_file(build_rows_schema(7000 * scale)), long_completion),
            ),
            ("validate, 100 quotes from 10 KB", validate(self.write_file(quoting), *quoted)),
            (
                "lint, 1,000 fields",
                self.prepare_command("lint", self.write_file(build_wide_schema(1000 * scale))),
            ),
            (
                "explain, 1,000 fields",
                self.prepare_model_command(build_wide_schema(1000 * scale), "explain"),
            ),
            (
                "explain, 5,000 names",
                self.prepare_model_command(build_enum_schema(5000 * scale), "explain"),
            ),
            ("compare, 4 fixtures", self.prepare_model_command(CITY, *compare)),
        ]:
            yield name, "command line", run


def measure_seconds(run: Run) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decode", default="target/release/decode")
    parser.add_argument("--model", default="smollm2-135m")
    options = parser.parse_args()
    model = str(mw.pull(options.model))
    serve = [options.decode, "serve", "--model", model, "--accept-clipped"]
    print("| feature | through | ms | at ten times the size | ratio |\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as directory, start_server(serve) as server:
        bench = Bench(options.decode, model, Path(directory), server)
        for (name, interface, small), (_, _, large) in zip(
            bench.iter_cases(1), bench.iter_cases(10), strict=True
        ):
            first, second = 1000 * measure_seconds(small), 1000 * measure_seconds(large)
            cells = [name, interface, f"{first:,.0f}", f"{second:,.0f}", f"{second / first:.1f}"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
