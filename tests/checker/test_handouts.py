"""symstat's own handouts, through its checker."""

import re
from random import Random

import pytest
from exercises import ALL_EXERCISES, derive_exercise

import symstat

SLIPS = [(" - ", " + "), (" + ", " - "), ("^2", "^3"), (r"\frac{n}", r"\frac{2 n}")]


@pytest.mark.parametrize("exercise", ALL_EXERCISES, ids=str)
def test_nothing_is_wrong(exercise):
    report = symstat.check(derive_exercise(exercise).latex(), model=exercise.model)
    assert (report.counts["wrong"], report.counts["correct"] > 2) == (0, True), repr(report)


@pytest.mark.parametrize("exercise", ALL_EXERCISES, ids=str)
def test_a_planted_slip_is_found_at_its_line(exercise):
    lines = derive_exercise(exercise, with_numbers=False).latex().splitlines()
    steps = symstat.check("\n".join(lines), model=exercise.model).to_dict()["steps"]
    sound = {step["line"] for step in steps if step["verdict"] == "correct"}
    sound -= {step["line"] for step in steps if step["verdict"] != "correct"}
    # The working: rows of a chain or of an equation being solved, and derivatives.
    working = re.compile(r"^(?:\s*&(?:=|\\propto)|.*\\hat.* &=|\\\[ (?:\\ell'|\\frac\{\\partial))")
    places = [
        (number, found.start(), old, new)
        for number in sorted(sound)
        if (start := working.match(lines[number - 1])) and "[" not in lines[number - 1][3:]
        for old, new in SLIPS
        for found in re.finditer(re.escape(old), lines[number - 1].partition("&&")[0])
        if found.start()
        > lines[number - 1].index(
            "=" if "=" in start[0] or "ell" in start[0] or "partial" in start[0] else "propto"
        )
    ]
    for number, at, old, new in Random(exercise.model).sample(places, min(2, len(places))):
        line = lines[number - 1]
        changed = [*lines[: number - 1], line[:at] + new + line[at + len(old) :], *lines[number:]]
        found = symstat.check("\n".join(changed), model=exercise.model).to_dict()["steps"]
        wrong = [step["line"] for step in found if step["verdict"] == "wrong"]
        assert wrong[:1] == [number], changed[number - 1]
