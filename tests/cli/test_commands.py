import json
import os
import signal
import subprocess
import sys
from functools import partial

import pytest
from click.testing import CliRunner

from symstat.cli import main
from symstat.distributions.distribution import FAMILIES

BETA = "X_i ~ Bernoulli(θ)  # año\nθ ~ Beta(r, s)\n"
NUMERIC_OPTIONS = ["--data", "x=1,0,1", "--set", "r=2", "--set", "s=1/2", "--format", "json"]


def run_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def get_posterior_parameters(result):
    return [p["value"] for p in json.loads(result.stdout)["results"]["posterior"]["parameters"]]


def test_terminal_shows_unicode_steps():
    result = run_command("mle", "X_i ~ Bernoulli(theta)", "--data", "x=1, 0, 1")
    assert result.exit_code == 0
    assert "ℓ'(θ) = k/θ − (n − k)/(1 − θ)" in result.stdout
    assert "θ̂ = k/n = 2/3 ≈ 0.6667" in result.stdout


def test_json_format_has_numeric_parameters():
    assert get_posterior_parameters(run_command("posterior", BETA, *NUMERIC_OPTIONS)) == [4, 1.5]


@pytest.mark.parametrize(
    "content",
    [
        BETA.encode(),
        BETA.replace("\n", "\r\n").encode("utf-8-sig"),
        BETA.encode("utf-16"),
        BETA.replace("θ", "theta").replace("\n", "\r").encode("cp1252"),
    ],
    ids=["utf-8", "bom-crlf", "utf-16", "cp1252-cr"],
)
def test_model_file_encodings_and_line_endings(content, tmp_path):
    (tmp_path / "model.txt").write_bytes(content)
    assert get_posterior_parameters(
        run_command("posterior", tmp_path / "model.txt", *NUMERIC_OPTIONS)
    ) == [4, 1.5]


@pytest.mark.parametrize(
    ("name", "options", "expected_prefix"),
    [
        ("new/a.tex", [], "% Written by symstat.\n\\documentclass"),
        ("a.tex", ["--format", "fragment"], "% Maximum likelihood"),
        ("a.json", [], "{"),
        ("a.txt", [], "Maximum likelihood"),
    ],
)
def test_output_files(name, options, expected_prefix, tmp_path):
    assert run_command("mle", "X_i ~ Poisson(r)", "-o", tmp_path / name, *options).exit_code == 0
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(expected_prefix)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["X_i ~ Poison(r)"], "Did you mean Poisson?"),
        (["missing.txt"], "no file missing.txt"),
        (["X_i ~ Poisson(r)", "--data", "1,2"], "NAME=NUMBERS"),
        (["X_i ~ Poisson(r)", "--data", "x=1,,2"], "Observation 2"),
        (["X_i ~ Poisson(r)", "-o", "a.doc"], "which format"),
        (["X_i ~ Poisson(r)", "--format", "pdf"], "-o"),
    ],
)
def test_errors_exit_2(arguments, expected_message):
    result = run_command("mle", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert expected_message in result.stderr


def test_failed_command_leaves_files_unchanged(tmp_path):
    model, handout = tmp_path / "model.txt", tmp_path / "old.tex"
    model.write_text("X_i ~ Poisson(r)")
    handout.write_text("mine")
    assert run_command("mle", model, "-o", model).exit_code == 2
    assert run_command("mle", model, "--data", "x=-1", "-o", handout).exit_code == 2
    assert run_command("mle", model, "-o", handout / "a.tex").exit_code == 2
    assert (model.read_text(), handout.read_text()) == ("X_i ~ Poisson(r)", "mine")


def test_help_does_not_import_sympy():
    script = "import sys, symstat.cli; sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("options", ["{0}", "y={0}:Y t={0}", "y={0}:y t=1,3"])
def test_data_from_a_file(tmp_path, options):
    (path := tmp_path / "counts.csv").write_text("Survey\n\nsite;Y;t\nA;2;1,0\nB;4;3,0\n")
    data_options = [part for option in options.split() for part in ("--data", option.format(path))]
    result = run_command(
        "mle", "Y_i ~ Poisson(r t_i)", *data_options, "--level", "0.9", "--format", "json"
    )
    assert json.loads(result.stdout)["results"]["r"]["value"] == 1.5


def test_value_outside_support_reports_row_number(tmp_path):
    (path := tmp_path / "counts.csv").write_text("x\n2\n\n-1\n")
    result = run_command("mle", "X_i ~ Poisson(r)", "--data", path)
    assert (result.exit_code, "row 4" in result.stderr) == (2, True)


COMMAND = [sys.executable, "-m", "symstat"]


@pytest.mark.parametrize("name", main.commands)
def test_each_command_has_an_example(name):
    assert f"Example:\n    symstat {name} " in run_command(name, "--help").stdout


def test_families_are_listed_with_their_densities():
    listing = run_command("families").stdout
    assert all(f"\n{family.name}(" in f"\n{listing}" for family in FAMILIES)
    assert "f(x) = r^x e^(-r)/x!" in run_command("families", "pois").stdout
    assert (
        "det(S)^(-1/2) exp(-(1/2) (x - m)^T S^(-1) (x - m))"
        in run_command("families", "mvn").stdout
    )
    assert "prod_{k=1}^{K} p_k^(a_k - 1)" in run_command("families", "Dirichlet").stdout
    assert "Did you mean Poisson?" in run_command("families", "Poison").stderr


def test_edited_output_requires_force(folder):
    assert run_command("mle", "X_i ~ Poisson(r)", "-o", "a.tex").exit_code == 0
    assert run_command("mle", "X_i ~ Geometric(p)", "-o", "a.tex").exit_code == 0
    (folder / "a.tex").write_text(edited := "% mine\n" + (folder / "a.tex").read_text())
    result = run_command("mle", "X_i ~ Poisson(r)", "-o", "a.tex")
    assert (result.exit_code, "--force" in result.stderr) == (2, True)
    assert (folder / "a.tex").read_text() == edited
    assert run_command("mle", "X_i ~ Poisson(r)", "-o", "a.tex", "--force").exit_code == 0
    assert "Poisson" in (folder / "a.tex").read_text()


def test_force_does_not_overwrite_input(folder):
    (folder / "x.txt").write_text("x\n1\n2\n")
    assert (
        run_command(
            "mle", "X_i ~ Poisson(r)", "--data", "x.txt", "-o", "x.txt", "--force"
        ).exit_code
        == 2
    )
    assert (folder / "x.txt").read_text() == "x\n1\n2\n"


def test_options_override_settings_file(folder, monkeypatch):
    (folder / "symstat.toml").write_text('log = "ln"\ndetail = "result"\n[names]\n"sum(x)" = "t"\n')
    (folder / "week1").mkdir()
    monkeypatch.chdir(folder / "week1")
    text = run_command("mle", "X_i ~ Bernoulli(p)", "--detail", "full", "--names", "ell=l").stdout
    assert "l(p) = ln L(p) = t ln p + (n − t) ln(1 − p)" in text


def test_non_unicode_console_prints_no_traceback():
    cp1252_environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    completed = subprocess.run(
        [*COMMAND, "mle", "X_i ~ Poisson(λ)", "--answer", "2 mean(x)"],
        capture_output=True,
        env=cp1252_environment,
    )
    assert (completed.returncode, completed.stderr, "λ̂".encode() in completed.stdout) == (
        1,
        b"",
        True,
    )
    cp932_environment = os.environ | {"PYTHONIOENCODING": "cp932"}
    completed = subprocess.run([*COMMAND, "--help"], capture_output=True, env=cp932_environment)
    assert (completed.returncode, completed.stderr, rb"Cram\xe9r" in completed.stdout) == (
        0,
        b"",
        True,
    )


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_full_disk_and_closed_pipe_print_no_traceback():
    with open("/dev/full", "wb") as full_device:
        completed = subprocess.run(
            [*COMMAND, "families"], stdout=full_device, stderr=subprocess.PIPE
        )
    assert (completed.returncode, completed.stderr) == (
        2,
        b"symstat: No space left on device: the output.\n",
    )
    reader, writer = os.pipe()
    os.close(reader)
    completed = subprocess.run([*COMMAND, "families"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (completed.returncode, completed.stderr) == (1, b"")


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
def test_sigint_exits_130_and_writes_no_file(folder):
    (folder / "sheet.toml").write_text('[[problem]]\ntask = "mle"\nmodel = "X_i ~ Poisson(r)"\n')
    command = [*COMMAND, "build", "sheet.toml", "--variants", "500"]
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # even under `nohup`
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=restore_sigint) as process:
        assert process.stderr.readline() == b"Building\n"
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read().strip(), process.wait()) == (b"symstat: Interrupted.", 130)
    assert [path.name for path in folder.iterdir()] == ["sheet.toml"]
