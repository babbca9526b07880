"""Sends `decode serve` valid, invalid and cancelled requests concurrently. Reports its RSS."""

import argparse
import json
import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from serving import Server, build_chat_body, start_server

ERROR_STATUSES = {
    "malformed": 400,
    "unsupported": 400,
    "bad schema": 400,
    "too large": 413,
    "rejected": 422,
}
KINDS = [
    "schema",
    "schema",
    "stream",
    "tool",
    "plain",
    "dropped",
    "dropped stream",
    *ERROR_STATUSES,
]
ROUND_COUNT = 10


def build_request_body(kind: str, number: int) -> bytes:
    """Each schema contains `number`, so it is unique and its completion identifies the request."""
    messages = [{"role": "user", "content": f"Is {number} even?"}]
    properties = {"n": {"const": number}, "even": {"type": "boolean"}}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    tools = [{"type": "function", "function": {"name": "report", "parameters": schema}}]
    long_string = {"type": "string", "minLength": 100_000}
    return {
        "schema": lambda: build_chat_body(messages, schema),
        "stream": lambda: build_chat_body(messages, schema, stream=True),
        "tool": lambda: build_chat_body(messages, tools=tools, tool_choice="required"),
        "plain": lambda: build_chat_body(messages, max_tokens=4),
        "dropped": lambda: build_chat_body(messages, long_string),
        "dropped stream": lambda: build_chat_body(messages, long_string, stream=True),
        "malformed": lambda: build_chat_body(messages)[:-3],
        "unsupported": lambda: build_chat_body(messages, n=3),
        "bad schema": lambda: build_chat_body(messages, {"$ref": f"#/{number}"}),
        "too large": lambda: build_chat_body([{"role": "user", "content": "a" * (2 << 20)}]),
        "rejected": lambda: build_chat_body(messages, schema | {"x-rules": [{"rule": "n < 0"}]}),
    }[kind]()


def check_request(server: Server, kind: str, number: int) -> bool:
    if kind.startswith("dropped"):
        connection = server.send(build_request_body(kind, number))
        if kind == "dropped stream":
            with connection.getresponse() as response:
                response.read(1)
        else:
            time.sleep(number % 5 / 20)
        connection.close()
        return True
    status, body = server.post(build_request_body(kind, number))
    if status != 200 or kind in ERROR_STATUSES:
        return status == ERROR_STATUSES.get(kind) and "message" in json.loads(body)["error"]
    if kind == "stream":
        *events, last = re.findall(rb"data: (.*)", body)
        text = "".join(
            json.loads(event)["choices"][0]["delta"].get("content", "") for event in events
        )
        return bool(last == b"[DONE]" and json.loads(text)["n"] == number)
    message = json.loads(body)["choices"][0]["message"]
    text = (
        message["tool_calls"][0]["function"]["arguments"] if kind == "tool" else message["content"]
    )
    return isinstance(text, str) and (kind == "plain" or json.loads(text)["n"] == number)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2-135m")
    parser.add_argument("--decode", default="target/release/decode")
    parser.add_argument("--requests", type=int, default=1000)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--threads", default="2")
    options = parser.parse_args()

    kinds = random.Random(0).choices(KINDS, k=options.requests)
    failures: Counter[str] = Counter()
    command = [options.decode, "serve", "--model", options.model, "--threads", options.threads]
    with start_server(command) as server, ThreadPoolExecutor(options.clients) as pool:
        step = max(1, options.requests // ROUND_COUNT)
        for first in range(0, options.requests, step):
            numbers = range(first, min(first + step, options.requests))
            results = pool.map(lambda number: check_request(server, kinds[number], number), numbers)
            failures.update(
                kinds[number] for number, is_ok in zip(numbers, results, strict=True) if not is_ok
            )
            resident = int(
                Path(f"/proc/{server.pid}/status").read_text().split("VmRSS:")[1].split()[0]
            )
            print(
                f"{numbers.stop:6} requests  {resident / 1024:6.1f} MiB  {failures.total()} failed",
                flush=True,
            )
        time.sleep(2)
        held = server.get_health()["requests"]
    print(f"sent: {dict(Counter(kinds))}\nfailed: {dict(failures)}\nslots still held: {held}")
    raise SystemExit(bool(failures or held))


if __name__ == "__main__":
    main()
