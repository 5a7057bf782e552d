"""`sync` across files, and the text around its markers."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import symstat
from symstat.cli import main
from symstat.course import directive_options

STORED_NOTES = Path(__file__).parents[1] / "stored" / "format-1" / "notes"
POISSON = 'symstat: mle "X_i ~ Poisson(r)" --detail result'
LATEX, MARKDOWN = f"% {POISSON}\n", f"<!-- {POISSON} -->\n"
MAIN = "\\documentclass{book}\n\\begin{document}\n"


def run_sync(*arguments):
    return CliRunner().invoke(main, ["sync", *arguments], catch_exceptions=False)


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def read_files():
    return {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def replace_text(name, old, new):
    content = Path(name).read_bytes()
    assert old.encode() in content
    Path(name).write_bytes(content.replace(old.encode(), new.encode(), 1))


def test_included_files_are_synced_with_distinct_labels(folder):
    write_files({
        "m.tex": MAIN + LATEX + "\\include{c/a}\\input{c/b}",
        "c/a.tex": f"% {POISSON} --data x.csv\n\\input{{m}}",
        "c/b.tex": "\n" + LATEX,
        "c/x.csv": "x\n1\n4\n",
    })  # fmt: skip
    before, stale = read_files(), run_sync("m.tex", "--check")
    assert (stale.exit_code, read_files()) == (1, before)
    assert f"{Path('c/b.tex')}:2: The block mle-poisson3 is stale" in stale.stderr
    with pytest.warns(UserWarning, match="circular"):
        outcomes = symstat.sync("m.tex")
    assert [(Path(outcome.file).name, *outcome) for outcome in outcomes] == [
        ("m.tex", 3, "mle-poisson", "written"),
        ("a.tex", 1, "mle-poisson2", "written"),
        ("b.tex", 2, "mle-poisson3", "written"),
    ]
    assert "2.5" in Path("c/a.tex").read_text()
    assert run_sync("m.tex", "c/a.tex", "c/b.tex", "--check").exit_code == 0


def test_a_chapter_synced_alone_belongs_to_its_main_file(folder):
    directive = f"% {POISSON} --data ../x.csv\n"
    main_text = MAIN + "\\input{c/a}\\input{c/b}"
    write_files({"m.tex": main_text, "c/a.tex": directive, "c/b.tex": directive, "x.csv": "x\n1\n"})
    labels = [symstat.sync(name)[0].label for name in ("c/b.tex", "c/a.tex")]
    assert labels == ["mle-poisson", "mle-poisson2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('% symstat: mle "X_i ~ Poison(r)"', "Did you mean"),
        (f"% {POISSON} --label first", "used twice"),
        ("\\input{../secret}", "symstat.toml"),
        ("% symstat: mle ../secret.tex", "symstat.toml"),
        (f"% {POISSON} --data ../x.csv", "symstat.toml"),
        (f"% {POISSON} --data x=../x.csv:x", "symstat.toml"),
        (f"% {POISSON} --macros '\\sum=\\input{{../secret}}'", "symstat.toml"),
        (f"% {POISSON} --data link.csv", "symstat.toml"),
    ],
)
def test_no_file_is_written_if_one_fails(text, message, folder):
    main_text = f"% {POISSON} --label first\n\\input{{a}}"
    write_files({"c/m.tex": main_text, "c/a.tex": text, "secret.tex": LATEX, "x.csv": "x\n1\n"})
    Path("c/link.csv").symlink_to("../x.csv")
    before, result = read_files(), run_sync("c/m.tex")
    assert (result.exit_code, read_files()) == (2, before)
    assert "a.tex:1" in result.stderr and message in result.stderr


@pytest.mark.parametrize(
    ("text", "exit_code"),
    [
        (MAIN + "\\input{absent}\n", 1),
        ("\\input{glyphtounicode}\n" + MAIN, 0),
        ("\\input{../macros}\n" + MAIN, 0),
    ],
)
def test_an_unread_include_fails_the_check_unless_it_is_in_the_preamble(text, exit_code, folder):
    write_files({"m.tex": text + LATEX})
    for options in ([], ["--check"]):
        result = run_sync("m.tex", *options)
        assert result.exit_code == (exit_code if options else 0)
        assert re.search("m.tex:[13]: .*(not found|outside)", result.stderr)
    assert "symstat-end" in Path("m.tex").read_text()


@pytest.mark.parametrize("options", [[], ["--force"]])
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.md", "symstat-end -->", "symstat-end --> MINE."),
        ("a.md", "symstat-end -->", "symstat-end --> <!-- MINE -->"),
        ("a.md", "symstat-end -->", "symstat-end MINE -->"),
        ("a.md", "<!-- symstat-end", "MINE <!-- symstat-end"),
        ("a.md", " -->\n\n", " --> MINE text=1\n\n"),
        ("a.md", "<!-- symstat-begin", "MINE <!-- symstat-begin"),
        ("a.md", "symstat-end -->", "symstat-end -->\nMINE\n<!-- symstat-end -->"),
        ("a.tex", "symstat-end", "symstat-end MINE"),
        ("a.tex", "% symstat-end", "MINE % symstat-end"),
        ("a.tex", " inputs=", " MINE inputs="),
        ("a.tex", "\n\\begin{sloppypar}", " % MINE\n\\begin{sloppypar}"),
        ("a.tex", "symstat-end", "symstat-end\nMINE\n% symstat-end"),
    ],
)
def test_text_on_a_marker_line_is_kept(name, old, new, options, folder):
    write_files({name: LATEX if name == "a.tex" else MARKDOWN})
    symstat.sync(name)
    replace_text(name, old, new)
    replace_text(name, "Poisson(r)", "Geometric(p)")
    assert (run_sync(name, *options).exit_code, run_sync(name, "--check").exit_code) == (0, 0)
    text = Path(name).read_text(encoding="utf-8")
    assert (text.count("MINE"), text.count("symstat-begin"), "Poisson" in text) == (1, 1, False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("% symstat-end", "MINE"),
        ("% symstat-begin", "MINE % "),
        ("% symstat-begin", "% symstat-begin\nMINE\n% symstat-begin"),
    ],
)
def test_unpaired_markers_are_refused(old, new, folder):
    write_files({"a.tex": LATEX + "Between.\n" + LATEX})
    symstat.sync("a.tex")
    replace_text("a.tex", old, new)
    before = read_files()
    assert (run_sync("a.tex", "--force").exit_code, read_files()) == (2, before)


@pytest.mark.parametrize(
    ("head", "indentation"),
    [("1. a\n   - b\n\n     ", "     "), ("> Note\n>\n> ", ">"), ("- ", "  "), ("> - ", ">")],
)
def test_a_block_stays_in_the_container_of_its_directive(head, indentation, folder):
    write_files({"a.md": head + MARKDOWN})
    assert [symstat.sync("a.md")[0].state for _ in range(2)] == ["written", "current"]
    block = Path("a.md").read_text(encoding="utf-8").removeprefix(head + MARKDOWN).splitlines()
    assert len(block) > 5 and all(line.startswith(indentation) for line in block if line)


def test_a_block_is_not_written_where_it_would_be_code(folder):
    write_files({"a.md": "Text\n      " + MARKDOWN})
    before, result = read_files(), run_sync("a.md")
    assert (result.exit_code, "read as code" in result.stderr, read_files()) == (2, True, before)


@pytest.mark.parametrize(
    ("encoding", "word"), [("iso8859_2", "Rozkład próby"), ("mac_roman", "Espérance")]
)
def test_notes_in_another_single_byte_encoding_stay_in_it(encoding, word, folder):
    directive = f'<!-- symstat: fisher "X_i ~ Poisson(r)" --title "{word}" -->\n'
    Path("a.md").write_bytes(original := f"# {word}\n\n{directive}".encode(encoding))
    symstat.sync("a.md")
    content = Path("a.md").read_bytes()
    block = content.removeprefix(original).decode(encoding)
    assert content.startswith(original) and "Cram" in block
    assert block.replace(word, "").isascii()


def test_latex_notes_load_no_markdown_parser(folder):
    write_files({"a.tex": "\\input{b}", "b.tex": LATEX})
    symstat.sync("a.tex")
    script = (
        "import sys, symstat; symstat.sync('a.tex'); "
        "sys.exit(bool({'sympy', 'markdown_it'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


STORED = [
    ("lecture.tex", "utf-8", ["mle-poisson", "rate"]),
    ("lecture.md", "utf-8", ["mle-exponential", "fisher-exponential"]),
    ("crlf.qmd", "utf-8", ["mle-bernoulli"]),
    ("windows-1252.tex", "cp1252", ["mle-geometric"]),
    ("utf-16.md", "utf-16-le", ["mle-n"]),
]


def remove_blocks(content, encoding):
    return re.sub("(?s)symstat-begin.*?symstat-end", "", content.decode(encoding))


@pytest.mark.parametrize(("name", "encoding", "labels"), STORED)
def test_stored_notes_sync_without_force(name, encoding, labels, folder, monkeypatch):
    shutil.copytree(STORED_NOTES, os.curdir, dirs_exist_ok=True)
    monkeypatch.setattr(directive_options, "VERSION", "a later release")
    before, outcomes = Path(name).read_bytes(), symstat.sync(name)
    assert [outcome.label for outcome in outcomes] == labels
    assert {outcome.state for outcome in outcomes} <= {"current", "written"}
    after = Path(name).read_bytes()
    assert after != before
    assert remove_blocks(after, encoding) == remove_blocks(before, encoding)
    assert not re.search(b"(?<!\r)\n", after) or b"\r\n" not in before
    assert run_sync(name, "--check").exit_code == 0


@pytest.mark.parametrize(("name", "encoding", "labels"), STORED)
def test_an_edit_to_a_stored_block_is_recognised(name, encoding, labels, folder):
    shutil.copytree(STORED_NOTES, os.curdir, dirs_exist_ok=True)
    edited = Path(name).read_bytes().decode(encoding).replace(r"\boxed{", r"\boxed{MINE ", 1)
    Path(name).write_bytes(edited.encode(encoding))
    assert symstat.sync(name)[0][1:] == (labels[0], "edited")
    assert "MINE" in Path(name).read_bytes().decode(encoding)


@pytest.mark.parametrize("options", [[], ["--check"], ["--force"]])
@pytest.mark.parametrize(
    ("name", "directive", "inserted"),
    [
        ("a.tex", LATEX, "% TODO: shorten\n"),
        ("a.tex", LATEX, "\\label{here}\n" + "Text.\n" * 20),
        ("a.md", MARKDOWN, "My sentence.\n"),
        ("a.md", "> " + MARKDOWN, "> My sentence.\n"),
    ],
)
def test_text_between_a_directive_and_its_block_is_an_error(
    name, directive, inserted, options, folder
):
    write_files({name: directive})
    run_sync(name)
    replace_text(name, directive, directive + inserted)
    before = read_files()
    result = run_sync(name, *options)
    assert (result.exit_code, read_files()) == (2, before)
    assert f"{name}:1: Text separates this directive" in result.stderr


def test_only_an_unedited_orphan_block_fails_the_check(folder):
    write_files({"a.tex": LATEX})
    run_sync("a.tex")
    replace_text("a.tex", LATEX, "")
    result = run_sync("a.tex", "--check")
    assert (result.exit_code, run_sync("a.tex").exit_code) == (1, 0)
    assert "a.tex:1: The block mle-poisson has no directive" in result.stderr
    replace_text("a.tex", "We want", "We wish")
    write_files({"a.tex": LATEX + "Text.\n" * 5 + Path("a.tex").read_text()})
    assert [run_sync("a.tex", *options).exit_code for options in ([], ["--check"])] == [0, 0]
    assert "We wish" in Path("a.tex").read_text()


@pytest.mark.parametrize(
    "files",
    [
        {"m.tex": MAIN + "\\includestandalone{part}", "part.tex": LATEX},
        {"m.tex": MAIN + "\\includestandalone[mode=tex]{a/part}", "a/part.tex": LATEX},
        {"m.md": f"```{{note}}\n{MARKDOWN}```\n"},
        {"m.md": f"````{{exercise}} One\n:label: a\n\n```{{hint}}\n{MARKDOWN}```\n````\n"},
        {"m.md": f"- Item\n\n  ~~~{{prf:example}}\n  {MARKDOWN}  ~~~\n"},
        {"m.md": f"````{{tip}}\n```html\n{MARKDOWN}```\n{MARKDOWN}````\n"},
    ],
)
def test_a_nested_directive_is_filled(files, folder):
    write_files(files)
    name = next(iter(files))
    states = [symstat.sync(name, check=check)[0].state for check in (True, False, True)]
    assert (states, len(symstat.sync(name))) == (["stale", "written", "current"], 1)
