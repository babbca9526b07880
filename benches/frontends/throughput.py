"""Requests per second of `decode serve` and of llama-server, which get the same requests."""

import argparse
import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from serving import Server, build_chat_body, start_server

EXAMPLE_COUNT = 4


def measure_throughput(
    server: Server, bodies: list[bytes], fixtures: list[Any], clients: int
) -> float:
    """Prints the figures of one server, and returns its requests per second."""
    with ThreadPoolExecutor(clients) as pool:
        # Every slot evaluates the shared prompt once, before timing starts.
        warm_up = json.dumps(json.loads(bodies[-1]) | {"max_tokens": 1}).encode()
        server.post(warm_up)
        list(pool.map(server.post, [warm_up] * clients))
        start = time.perf_counter()
        responses = list(pool.map(server.post, bodies[:-1]))
        seconds = time.perf_counter() - start
    completed = correct = fields = tokens = 0
    for (status, body), fixture in zip(responses, fixtures, strict=False):
        fields += len(fixture["expected"])
        response = json.loads(body)
        if status == 200 and response["choices"][0]["finish_reason"] == "stop":
            value = json.loads(response["choices"][0]["message"]["content"])
            completed += 1
            correct += sum(value.get(key) == label for key, label in fixture["expected"].items())
            tokens += response["usage"]["completion_tokens"]
    print(
        f"{completed / seconds:6.2f} requests/s  {completed}/{len(responses)} completed  "
        f"field accuracy {correct / fields:.2f}  "
        f"{tokens / max(completed, 1):.0f} tokens a completion",
        flush=True,
    )
    return completed / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fixtures", type=Path, help="NAME.jsonl, beside NAME.schema.json")
    parser.add_argument("--model", required=True, help="a GGUF file")
    parser.add_argument("--decode", default="target/release/decode")
    parser.add_argument("--llama-server", required=True)
    parser.add_argument("--flash-attn", nargs="+", default=["on", "off"], help="settings to try")
    parser.add_argument("--requests", type=int, default=64)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--threads", default="2")
    options = parser.parse_args()

    schema = json.loads(options.fixtures.with_suffix(".schema.json").read_text(encoding="utf-8"))
    lines = [json.loads(line) for line in options.fixtures.read_text(encoding="utf-8").splitlines()]
    prefix_messages = [{"role": "system", "content": "Extract the fields from the text as JSON."}]
    for example in lines[-EXAMPLE_COUNT:]:
        prefix_messages.append({"role": "user", "content": example["text"]})
        prefix_messages.append(
            {"role": "assistant", "content": json.dumps(example["expected"], ensure_ascii=False)}
        )
    fixtures = lines[:-EXAMPLE_COUNT][: options.requests + 1]
    bodies = [
        build_chat_body(
            [*prefix_messages, {"role": "user", "content": each["text"]}],
            schema,
            max_tokens=256,
            # The examples are turns of the conversation, which only one key's requests share.
            prompt_cache_key="benchmark",
        )
        for each in fixtures
    ]

    shared = ["--model", options.model, "--threads", options.threads]
    commands = {"decode serve": [options.decode, "serve", *shared]}
    slots = ["--parallel", str(options.clients), "--ctx-size", str(options.clients * 768)]
    for setting in options.flash_attn:
        flags = [*shared, *slots, "--cache-ram", "0", "--flash-attn", setting]
        commands[f"llama-server, flash attention {setting}"] = [options.llama_server, *flags]
    rates = []
    for name, command in commands.items():
        print(name, end="  ")
        with start_server(command) as server:
            rates.append(measure_throughput(server, bodies, fixtures, options.clients))
    print(f"ratio to the best of llama-server: {rates[0] / max(rates[1:]):.2f}")


if __name__ == "__main__":
    main()
