"""Documents in many styles. A line that holds the word "slip" is false, and no other is."""

from pathlib import Path

import pytest

from symstat.service.batch import check_file

# Each document, with the lines of it that must be confirmed.
SOUND = {
    "beamer-bayes.tex": [11, 13],
    "gamma-poisson.qmd": [15, 16, 20, 22],
    "geometric-notes.tex": [10, 11, 14, 16, 18, 23, 24],
    "integrals.tex": [4, 5, 8, 9, 10],
    "matrices.md": [8, 9, 10, 14, 18, 23, 24, 28, 29],
    "moments.md": [10, 13, 21],
    "normal-exam.txt": [5, 6, 7, 8, 9, 15, 16, 19, 20, 21],
    "numbers.txt": [3, 5, 6, 10, 13],
    "regression.Rmd": [14, 17, 18],
    "risk.tex": [4, 5, 6, 11, 14, 16],
    "sloppy-but-sound.md": [4, 5, 12, 18],
    "unicode-notes.txt": [2, 3, 4, 5, 7],
}
FOLDER = Path(__file__).parent / "documents"


@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.name)
def test_slips_are_found_and_sound_lines_confirmed(path):
    steps = check_file(path, None, None)["steps"]
    lines = path.read_text(encoding="utf-8").splitlines()
    slips = [number for number, line in enumerate(lines, 1) if "slip" in line]
    assert [step["line"] for step in steps if step["verdict"] == "wrong"] == slips
    assert {step["line"] for step in steps if step["verdict"] == "correct"} >= set(SOUND[path.name])
