import json
import pathlib
import subprocess
import sys

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def command_line():
    """Runs the command that the package installs, and gives its JSON."""

    def run(*words):
        program = pathlib.Path(sys.executable).with_name("halfway")
        return json.loads(subprocess.run([program, *words, "--json"], capture_output=True, check=False).stdout)

    return run
