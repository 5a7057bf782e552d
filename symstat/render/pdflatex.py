"""Compiling LaTeX to PDF, with the document's file access confined to its project.

Writes are confined by `openout_any=p` and `-no-shell-escape`. `openin_any` cannot confine reads:
it follows links, does not cover `\\pdfobj file` or font maps, and rejects absolute paths inside
the project. So the `-recorder` list of opened files is checked after every run, before either the
PDF or an error message leaves the build directory.
"""

import glob
import os
import re
import shutil
from pathlib import Path

from symstat.errors import OutputError
from symstat.render.programs import create_build_directory, run_program
from symstat.render.resources import Resources

MAX_RUN_COUNT = 5
# `openout_any=p` forbids \openout on a dotfile, so the document cannot rewrite the recorder's
# list. Its auxiliary files get a visible name through the \jobname macro.
_JOB_NAME = ".symstat"
_RECORDING_NAME = f"{_JOB_NAME}.fls"
_SOURCE_NAME = "symstat-handout.tex"
_FIRST_LINE = (
    r"\pdfinfoomitdate=1 \pdftrailerid{}\pdfsuppressptexinfo=-1 "  # for reproducible bytes
    rf"\def\jobname{{symstat-handout}}\input{{{_SOURCE_NAME}}}"
)
_OPTIONS = ("-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "-recorder")
# Lines that every .aux file has. A table of contents that uses them has a .toc file too.
_ROUTINE_AUX_LINE = re.compile(rb"^\\(?:relax|@writefile|gdef \\@abspage@last).*\n", re.MULTILINE)
_USES_PAGE_COUNT = re.compile(r"\\PreviousTotalPages|\\@abspage@last")


def compile_latex(source: str, resources: Resources) -> bytes:
    """Return the PDF of `source`, rerunning pdflatex until its auxiliary files are stable."""
    with create_build_directory({_SOURCE_NAME: source.encode()}) as build_directory:
        previous_state: dict[str, bytes] | None = None if _USES_PAGE_COUNT.search(source) else {}
        for _ in range(MAX_RUN_COUNT):
            transcript = _run_pdflatex(build_directory, resources)
            if (state := _read_auxiliary_files(build_directory)) == previous_state:
                break
            previous_state = state
        if undefined := re.search(r"Warning: Reference `(.*?)' on page", transcript):
            raise OutputError(
                f"The document refers to the label '{undefined[1]}', which is not defined.",
                hint="Define it with \\label in the template, or load the package that does.",
            )
        return (build_directory / f"{_JOB_NAME}.pdf").read_bytes()


def _run_pdflatex(build_directory: Path, resources: Resources) -> str:
    """Run pdflatex once, in the first search directory, and return its terminal output."""
    working_directory = next(iter(resources.search_directories), build_directory)
    # Relative paths avoid the ancestors' names, in which kpathsea would split at a comma.
    search_path = [
        os.path.relpath(path, working_directory) if path.drive == working_directory.drive else path
        for path in (build_directory, *resources.search_directories)
    ]
    environment = {
        "TEXINPUTS": os.pathsep.join([*map(str, search_path), os.environ.get("TEXINPUTS", "")]),
        "TEXMFDOTDIR": os.devnull,  # no format file or METAFONT program comes from the project
        "TEXMFOUTPUT": str(build_directory),
        "MISSFONT_LOG": "0",
        "openout_any": "p",
        "max_print_line": "1000",
    }
    options = [*_OPTIONS, f"-jobname={_JOB_NAME}", f"-output-directory={build_directory}"]
    command = [_find_program("pdflatex"), *options, _FIRST_LINE]
    run = run_program(command, working_directory, environment)
    # Without a recording, a failed run stopped before it opened the source.
    if run.returncode == 0 or (build_directory / _RECORDING_NAME).exists():
        _check_recorded_inputs(build_directory, working_directory, resources)
    transcript = run.stdout.decode(errors="replace")
    if run.returncode:
        error = re.search(r"^!.*(?:\n.*){0,2}", transcript, re.MULTILINE)
        hint = error[0] if error else run.stderr.decode(errors="replace")[:500]
        raise OutputError("pdflatex could not make the document.", hint=hint.strip())
    return transcript


def _find_program(name: str) -> str:
    """Return the absolute path of a TeX program: on the PATH, or beside pdflatex's binary."""
    tex_directory = Path(shutil.which("pdflatex") or "").resolve().parent
    if (program := shutil.which(name) or shutil.which(name, path=tex_directory)) is None:
        raise OutputError(f"A PDF by TeX needs {name} on the PATH.")
    return os.path.abspath(program)


def _check_recorded_inputs(
    build_directory: Path, working_directory: Path, resources: Resources
) -> None:
    """Raise `SettingsError` if pdflatex read a file outside the project and TeX's installation."""
    # What precedes the source is TeX's own configuration.
    records = (build_directory / _RECORDING_NAME).read_bytes().partition(_SOURCE_NAME.encode())[2]
    names = re.findall(rb"^INPUT (.*)", records.replace(os.linesep.encode(), b"\n"), re.MULTILINE)
    foreign_paths = []
    for path in dict.fromkeys(working_directory / os.fsdecode(name) for name in names):
        if resources.is_readable(path) or path.resolve().is_relative_to(build_directory):
            # A line break in a name would record one path as two, both of which may be allowed.
            if any(path.parent.glob(f"{glob.escape(path.name)}\n*")):
                raise OutputError(f"A file name in {path.parent} contains a line break.")
        else:
            foreign_paths.append(path)
    installed_paths = _find_installed_files({path.name for path in foreign_paths}, build_directory)
    for path in foreign_paths:
        if path.resolve() not in installed_paths:
            resources.require_readable(path)


def _find_installed_files(names: set[str], build_directory: Path) -> set[Path]:
    """Return the resolved paths at which the TeX installation itself provides `names`."""
    # kpsewhich would expand a `$VARIABLE` or a `~` into a path outside the installation.
    literal_names = [name for name in names if "$" not in name and not name.startswith("~")]
    command = [_find_program("kpsewhich"), "-progname=pdflatex", "--", *literal_names]
    lines = run_program(command, build_directory).stdout.splitlines()
    return {(build_directory / os.fsdecode(line)).resolve() for line in lines}


def _read_auxiliary_files(build_directory: Path) -> dict[str, bytes]:
    """Return the content, by file name, that may change the result of another run."""
    contents = {
        path.name: _ROUTINE_AUX_LINE.sub(b"", path.read_bytes())
        for path in build_directory.iterdir()
        if path.stem != _JOB_NAME and path.name != _SOURCE_NAME
    }
    return {name: content for name, content in contents.items() if content}
