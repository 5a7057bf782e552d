from pathlib import Path

import pytest
import typst

import symstat
from symstat.render import export


@pytest.fixture(scope="session")
def poisson():
    return symstat.mle("X_i ~ Poisson(r)", {"x": [3, 0, 2]})


@pytest.fixture
def course(tmp_path, monkeypatch):
    """A project as the working directory. Its parent holds private.tex and private.png."""
    course = tmp_path / ".downloads/Stats, año 1"
    for name in ("templates", "tex", "common"):
        (course / name).mkdir(parents=True)
    monkeypatch.chdir(course)
    Path("symstat.toml").write_text(
        'preamble = "tex/macros.tex"\ntemplate = "templates"\ndetail = "result"\nplots = false'
    )
    Path("tex/macros.tex").touch()
    Path("../private.tex").write_text("CONFIDENTIAL\n")
    for path in ("../private.png", "templates/logo.png", "templates/logo.svg"):
        source = f"#set page(width: 2cm, height: 1cm, fill: aqua)\n{Path(path).stem}"
        Path(path).write_bytes(typst.compile(source.encode(), format=path[-3:]))
    Path("tex/link.tex").symlink_to("../../private.tex")
    Path("templates/link.png").symlink_to("../../private.png")
    return course


@pytest.fixture
def without_tex(monkeypatch):
    monkeypatch.setattr(export, "has_tex", lambda: False)
