"""Starts `decode serve` on loopback. DECODE names the program, and MODEL another model."""

import os
import subprocess
from pathlib import Path

import openai
import pytest

ROOT = Path(__file__).parents[3]
API_KEY = "test-key"


@pytest.fixture(scope="session")
def base_url():
    program = os.environ.get("DECODE", ROOT / "target/release/decode")
    model = os.environ.get("MODEL", "granite-350m")
    command = [
        program,
        "serve",
        "--model",
        model,
        "--port",
        "0",
        "--api-key",
        API_KEY,
        "--threads",
        "1",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            stderr_lines = []
            for line in server.stderr:
                if line.startswith("Listening on "):
                    break
                stderr_lines.append(line)
            else:
                pytest.fail("the server did not start:\n" + "".join(stderr_lines))
            yield line.split()[-1]
        finally:
            server.terminate()
        assert server.stderr.read() == "", "the server logs nothing about requests"


@pytest.fixture
def client(base_url):
    with openai.OpenAI(base_url=base_url, api_key=API_KEY, max_retries=0) as client:
        yield client
