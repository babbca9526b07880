import subprocess
import sys
from pathlib import Path


def test_the_stubs_match_the_extension():
    configuration = ["--mypy-config-file", str(Path(__file__).parents[2] / "pyproject.toml")]
    command = [sys.executable, "-m", "mypy.stubtest", *configuration, "maskwright._native"]
    result = subprocess.run(
        command, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
