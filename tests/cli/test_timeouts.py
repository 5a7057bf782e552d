"""`--timeout` stops every command, and changes nothing in a command that finishes in time."""

import json
import multiprocessing
import os
import shlex
import signal
import subprocess
import sys
from functools import partial

import pytest
from click.testing import CliRunner

from symstat.cli import main
from symstat.tasks.registry import TASKS

COMMAND = [sys.executable, "-m", "symstat"]
IDENTITY = "$(a + b)^2 = a^2 + 2ab + b^2$\n"
SLOW_DOCUMENT = "\n".join(
    f"$(a + {k} b)^2 = a^2 + {2 * k} ab + {k * k} b^2$\n" for k in range(2, 20_000)
)
INPUT_FILES = {
    "sheet.toml": '[[problem]]\ntask = "mle"\nmodel = "X_i ~ Poisson(r)"\ndata = {x = [3, 1, 2]}\n',
    "notes.tex": '% symstat: mle "X_i ~ Poisson(r)"\n',
    "identity.md": IDENTITY,
}
requires_posix = pytest.mark.skipif(os.name != "posix", reason="uses pipes and signals")


def run_command(line, **options):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False, **options)


def write_inputs(directory):
    for name, text in INPUT_FILES.items():
        (directory / name).write_text(text)


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_text(encoding="utf-8") for path in paths}


@pytest.mark.parametrize(
    ("line", "expected_subject"),
    [
        *((f"{task.name} {task.example}", "The derivation") for task in TASKS),
        ("build sheet.toml", "sheet.toml: The build"),
        ("sync notes.tex", "Syncing notes.tex"),
        ("check", "The check"),
        ("check identity.md --assume 'a > 0'", "Reading the model and the assumptions"),
    ],
)
def test_timeout_exits_2_and_writes_nothing(line, expected_subject, folder):
    write_inputs(folder)
    result = run_command(f"{line} --timeout 0.001", input=IDENTITY)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.endswith(f"symstat: {expected_subject} took more than 0.001 seconds.\n")
    assert read_files(folder) == INPUT_FILES
    assert multiprocessing.active_children() == []


@pytest.mark.parametrize(
    ("line", "expected_status"),
    [
        ("mle 'X_i ~ Poisson(r)' --answer '2 mean(x)'", 1),
        ("mle 'X_i ~ Poisson(r)' --worksheet -o a.tex", 0),
        ("mle 'X_i ~ Poison(r)'", 2),
        ("build sheet.toml --variants 2", 0),
        ("sync notes.tex", 0),
        ("sync notes.tex --check", 1),
        ("check identity.md missing.md -o report.json", 2),
    ],
)
def test_unexpired_timeout_changes_nothing(line, expected_status, tmp_path, monkeypatch):
    outcomes = []
    for index, option in enumerate(["", "--timeout 300"]):
        (directory := tmp_path / str(index)).mkdir()
        monkeypatch.chdir(directory)
        write_inputs(directory)
        result = run_command(f"{line} {option}")
        assert result.exit_code == expected_status
        outcomes.append((result.stdout, result.stderr, read_files(directory)))
    assert outcomes[0] == outcomes[1]


def test_check_continues_after_file_times_out(folder):
    write_inputs(folder)
    (folder / "slow.tex").write_text(SLOW_DOCUMENT)
    result = run_command("check slow.tex identity.md --timeout 2 --format json")
    slow_report, fast_report = json.loads(result.stdout)
    assert slow_report["error"] == "The check took more than 2 seconds."
    assert (fast_report["counts"]["correct"], result.exit_code) == (1, 2)


def test_check_keeps_file_included_by_timed_out_document(folder):
    (folder / "slow.tex").write_text("\\input{part.txt}\n" + SLOW_DOCUMENT)
    (folder / "part.txt").write_text(IDENTITY)
    result = run_command("check slow.tex --timeout 0.001 -o part.txt --force")
    assert (result.exit_code, (folder / "part.txt").read_text()) == (2, IDENTITY)
    assert "may include it" in result.stderr


@requires_posix
def test_check_reads_pipe_that_worker_cannot_open():
    reader, writer = os.pipe()
    with open(reader), open(writer, "w") as stream:
        stream.write(IDENTITY)
        stream.close()
        assert run_command(f"check /dev/fd/{reader} --timeout 300").exit_code == 0


@pytest.mark.skipif(sys.platform != "linux", reason="resolves /dev/fd as a link")
def test_task_reads_data_from_descriptor(folder):
    (folder / "counts.csv").write_text("x\n1\n2\n")
    with open("counts.csv") as file:
        options = f"--data /dev/fd/{file.fileno()} --format json --timeout 300"
        result = run_command(f"mle 'X_i ~ Poisson(r)' {options}")
    assert json.loads(result.stdout)["results"]["r"]["value"] == 1.5


@pytest.mark.parametrize("value", ["0", "-1", "nan", "soon"])
def test_invalid_timeout_is_refused(value):
    result = run_command(f"mle 'X_i ~ Poisson(r)' --timeout {value}")
    assert (result.exit_code, "Invalid value for '--timeout'" in result.stderr) == (2, True)


@requires_posix
@pytest.mark.parametrize(
    "line", ["build sheet.toml --variants 500", "check slow.tex slow.tex identity.md"]
)
def test_sigint_exits_130(line, folder):
    write_inputs(folder)
    (folder / "slow.tex").write_text(SLOW_DOCUMENT)
    with subprocess.Popen(
        [*COMMAND, *line.split(), "--timeout", "300"],
        stderr=subprocess.PIPE,
        process_group=0,
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),  # even under `nohup`
    ) as process:
        assert process.stderr.readline() in (b"Building\n", b"Checking\n")
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        stderr = process.communicate(timeout=120)[1]
    assert (stderr.strip(), process.returncode) == (b"symstat: Interrupted.", 130)
    assert read_files(folder) == INPUT_FILES | {"slow.tex": SLOW_DOCUMENT}
