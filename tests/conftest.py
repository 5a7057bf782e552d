import os
import shutil

import pytest


def _require_program(name):
    """Tests that need a program skip without it, except in CI, where it must be there."""
    program = shutil.which(name)
    if program is None and not os.environ.get("CI"):
        pytest.skip(f"{name} is not installed")
    assert program is not None, f"CI needs {name}"
    return program


@pytest.fixture(scope="session")
def pdflatex():
    return _require_program("pdflatex")


@pytest.fixture(scope="session")
def chromium():
    return _require_program("chromium")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
