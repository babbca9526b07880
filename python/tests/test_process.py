"""Interpreter exit and fork. Each test runs a script in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import maskwright as mw

PRELUDE = """
import itertools, os, signal, sys, threading, time
import maskwright as mw

def create_extractor(**options):
    return mw.Extractor({"enum": ["Oslo", "Lima"]}, sys.argv[1], threads=2, **options)

def extract_in_background(extractor):
    started = threading.Event()
    threading.Thread(
        target=extractor.extract_many,
        args=[itertools.repeat("Oslo")],
        kwargs={"on_result": lambda _: started.set()},
        daemon=True,
    ).start()
    started.wait()

def run_in_child(function):
    if pid := os.fork():
        assert os.waitpid(pid, 0)[1] == 0
    else:
        signal.alarm(120)  # Ends a deadlocked child.
        function()
        sys.exit()

def print_outcome(extractor):
    try:
        print(extractor.extract("Oslo").value, flush=True)
    except mw.ModelError as error:
        print("fork error" if "fork" in str(error) else error, flush=True)
"""


@pytest.fixture
def run_script(model):
    def run_script(script):
        result = subprocess.run(
            [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(script), model],
            env={
                **os.environ,
                "PYTHONPATH": str(Path(mw.__file__).parents[1]),
                "OMP_WAIT_POLICY": "passive",
            },
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout.splitlines()

    return run_script


@pytest.mark.parametrize(
    "background_work",
    [
        "create_extractor(parallel=1).extract_many(signal_start(itertools.repeat('Oslo')))",
        "create_extractor().extract_many(signal_start(iter(block, None)))",
        "create_extractor(check=block).extract('Oslo')",
    ],
    ids=["inference", "iterator", "check"],
)
def test_exit_while_a_daemon_thread_extracts(run_script, background_work):
    script = f"""
        import ctypes

        started = threading.Event()

        def signal_start(texts):
            started.set()
            yield from texts

        def block(*_):
            started.set()
            while True:
                time.sleep(0.001)

        # Handlers run in reverse order, so this one keeps the process alive after the destructors
        # of llama.cpp's static objects, which exposes a thread that still uses them.
        libc = ctypes.CDLL(None)
        if hasattr(libc, "__cxa_atexit"):
            libc.__cxa_atexit(libc.sleep, ctypes.c_void_p(2), None)

        threading.Thread(target=lambda: {background_work}, daemon=True).start()
        started.wait()
        time.sleep(0.2)
        print("exiting")
    """
    assert run_script(script) == ["exiting"]


def test_a_fork_during_extraction_gives_the_child_an_error(run_script):
    script = """
        extractor = create_extractor(parallel=1)
        extract_in_background(extractor)

        def use_extractors():
            print_outcome(extractor)
            print_outcome(create_extractor())

        run_in_child(use_extractors)
    """
    assert run_script(script) == ["fork error", "Oslo"]


def test_a_child_can_use_or_drop_an_idle_extractor(run_script):
    script = """
        extractors = [create_extractor()]
        print_outcome(extractors[0])
        run_in_child(lambda: print_outcome(extractors[0]))
        run_in_child(extractors.clear)
        print_outcome(extractors[0])
    """
    assert run_script(script) == ["Oslo"] * 3


def test_a_fork_in_a_callback_ends_the_run_only_in_the_child(run_script):
    script = """
        def fork_once(result):
            if result["id"] == 1:
                if pid := os.fork():
                    assert os.waitpid(pid, 0)[1] == 0
                else:
                    signal.alarm(120)

        try:
            print(len(create_extractor(parallel=1).extract_many(["Oslo"] * 2, on_result=fork_once)))
        except mw.ModelError as error:
            print("fork" in str(error))
    """
    assert run_script(script) == ["True", "2"]
