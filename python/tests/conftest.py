from pathlib import Path

import pytest

import maskwright as mw

WORDS = [b'{"', b"city", b'":', b' "', b'"}', b'","', "上海".encode(), "海".encode()[:2]]


@pytest.fixture(scope="session")
def vocabulary():
    """The 256 bytes, some longer tokens, a control token and the end token."""
    tokens = [bytes([byte]) for byte in range(256)] + WORDS + [None, None]
    return mw.Vocabulary(tokens, eos_token_ids=[len(tokens) - 1])


@pytest.fixture(scope="session")
def model():
    return mw.pull("smollm2-135m")


@pytest.fixture(scope="session")
def city():
    return Path(__file__).parents[2] / "grammars" / "city.json"
