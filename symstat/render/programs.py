"""Running an external converter in a temporary directory."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from symstat.errors import OutputError

TIMEOUT_SECONDS = 120
# A fixed timestamp, so that the same source gives the same bytes.
_SOURCE_DATE = {"SOURCE_DATE_EPOCH": "315532800"}


@contextmanager
def create_build_directory(files: Mapping[str, bytes]) -> Iterator[Path]:
    """Yield a temporary directory that holds `files`. An `OSError` becomes an `OutputError`."""
    try:
        with tempfile.TemporaryDirectory() as name:
            directory = Path(name).resolve()
            for file_name, content in files.items():
                (directory / file_name).parent.mkdir(parents=True, exist_ok=True)
                (directory / file_name).write_bytes(content)
            yield directory
    except OSError as error:
        raise OutputError(f"Cannot make the document: {error}.") from None


def run_program(
    command: Sequence[str], directory: Path, environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Run `command` in `directory` and capture its output. The caller checks the exit status."""
    try:
        return subprocess.run(
            command,
            cwd=directory,
            env={**os.environ, **_SOURCE_DATE, **(environment or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        name = Path(command[0]).stem
        raise OutputError(f"{name} did not finish in {TIMEOUT_SECONDS} seconds.") from None
