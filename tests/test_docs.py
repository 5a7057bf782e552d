"""The manual's examples run."""

import doctest
import importlib
import inspect
import pkgutil
import re
import shlex
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

import symstat
from symstat import api
from symstat.cli import main
from symstat.distributions.distribution import FAMILIES
from symstat.storage.settings import SETTINGS, Style
from symstat.tasks.registry import TASKS

ROOT = Path(__file__).parents[1]
MODELS = (ROOT / "docs" / "models.md").read_text(encoding="utf-8")
PAGES = {
    page.name: page.read_text(encoding="utf-8")
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}


def _commands(text):
    """Without the options in brackets. PDFs, which have their own tests, become LaTeX here, and
    a class has two students."""
    for line in re.findall(r"^(?:uv run | *)symstat (.*)", text, re.MULTILINE):
        yield re.sub(r" \[.*\]| +#.*", "", line).replace("pdf", "tex").replace("ts 30", "ts 2")


def _examples():
    for text in PAGES.values():
        yield from _commands("".join(re.findall(r"```console\n(.*?)```", text, re.DOTALL)))
    for command in (main, *main.commands.values()):
        yield from _commands(command.help.partition("Example:")[2])


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if ">>>" in text])
def test_python_examples(page, folder):
    examples = doctest.DocTestParser().get_doctest(PAGES[page], {}, page, page, 0)
    outcome = doctest.DocTestRunner().run(examples)
    assert (outcome.failed, bool(outcome.attempted)) == (0, True)


@pytest.mark.parametrize("line", dict.fromkeys(_examples()))
def test_commands_in_the_manual_and_the_help(line, folder):
    (folder / "homework").mkdir()
    for name in ("notes.tex", "homework/a.tex"):
        (folder / name).write_text("$(a + b)^2 = a^2 + 2 a b + b^2$")
    (folder / "times.csv").write_text("x\n0.8\n2.1\n1.4\n")
    (folder / "sheet.toml").write_text('[[problem]]\ntask = "mle"\nmodel = "X_i ~ Exp(r)"')
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == ("S_xx/(n - 1)" in line), result.output  # that answer is wrong


def test_the_error_example_is_what_is_printed():
    line, printed = re.search(r"\$ symstat (.*)\n([^`]*)", PAGES["derivations.md"]).groups()
    assert CliRunner().invoke(main, shlex.split(line)).stderr == printed


@pytest.mark.parametrize("model", re.findall(r"`([^`]*(?: ~ |propto)[^`]*)`", PAGES["limits.md"]))
def test_what_the_limits_refuse(model):
    task = symstat.posterior if ";" in model else symstat.mle
    with pytest.raises(symstat.SymstatError, match=r"too large|at most|more than|circle"):
        task(model)


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_the_keywords_of_each_task_are_documented(task):
    row = re.search(rf"^\|.*`{task.function_name}`.*\|(.*)\|$", PAGES["python.md"], re.MULTILINE)
    keywords = list(inspect.signature(getattr(symstat, task.function_name)).parameters)
    assert ["model", "data", "values", *re.findall(r"\w+", row[1]), "answer"] == keywords


def test_the_readme_lists_every_page():
    assert [name for name in PAGES if f"](docs/{name}) |" not in PAGES["README.md"]] == [
        "README.md"
    ]


def test_docstring_examples():
    names = [module.name for module in pkgutil.iter_modules(api.__path__, "symstat.api.")]
    outcomes = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert not any(outcome.failed for outcome in outcomes)
    assert sum(outcome.attempted for outcome in outcomes) >= len(TASKS)


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_every_task_is_a_function_of_the_package(task):
    assert getattr(symstat, task.function_name) is getattr(api, task.function_name)
    assert task.function_name in dir(symstat)


@pytest.mark.parametrize(
    "model", re.findall(r"^\| `([^`]*(?: ~ |\(x\) [=p])[^`]*)`", MODELS, re.MULTILINE)
)
def test_statements(model):
    assert symstat.mle(model).status != "none"


def test_the_terminal_example_is_what_is_printed():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert re.search(r"```text\n(.*?)```", readme, re.DOTALL)[1] in repr(
        symstat.mle("X_i ~ Bernoulli(theta)")
    )


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "handouts.md").read_text(encoding="utf-8")
    assert [name for name in SETTINGS if f"| `{name}` |" not in page] == []


@pytest.mark.parametrize("page", ["handouts.md", "sheets.md"])
def test_the_toml_examples_are_read(page, folder):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    entries = tomllib.loads(re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1])
    if "problem" in entries:
        assert symstat.build(entries, progress=False) == [Path("output/sheet.tex")]
    else:
        assert Style().apply_settings(entries).log == "ln"


def test_the_manuals_links_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        links = re.findall(r"\]\(([\w./-]+\.(?:md|png))[)#]", page.read_text(encoding="utf-8"))
        assert [link for link in links if not (page.parent / link).exists()] == [], page


def test_every_family_is_listed():
    for family in FAMILIES:
        assert (
            f"`{family.name}({', '.join(p.keyword for p in family.positional_parameters)})`"
            in MODELS
        )
