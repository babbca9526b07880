"""Starts a server on loopback and posts to it."""

import contextlib
import http.client
import json
import socket
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass
class Server:
    port: int
    pid: int

    def send(self, body: bytes) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)
        # A server that rejects a body may close before all of it is written.
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            connection.request(
                "POST", "/v1/chat/completions", body, {"Content-Type": "application/json"}
            )
        return connection

    def post(self, body: bytes) -> tuple[int, bytes]:
        with contextlib.closing(self.send(body)) as connection:
            response = connection.getresponse()
            return response.status, response.read()

    def get_health(self) -> dict[str, Any]:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", "/health")
            return dict(json.load(connection.getresponse()))


@contextlib.contextmanager
def start_server(command: list[str]) -> Iterator[Server]:
    """Runs `command` with a free port, until the block ends."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    quiet = subprocess.DEVNULL
    with subprocess.Popen([*command, "--port", str(port)], stdout=quiet, stderr=quiet) as process:
        try:
            server = Server(port, process.pid)
            while process.poll() is None:
                with contextlib.suppress(OSError):
                    if server.get_health().get("status") == "ok":
                        break
                time.sleep(0.1)
            else:
                raise SystemExit(f"the server failed to start: {' '.join(command)}")
            yield server
        finally:
            process.terminate()


def build_chat_body(
    messages: list[dict[str, str]], schema: object = None, **parameters: object
) -> bytes:
    if schema is not None:
        parameters["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "completion", "schema": schema},
        }
    return json.dumps(
        {"model": "any", "messages": messages, "temperature": 0, **parameters}
    ).encode()
