import json
import os
import re
import shutil
from pathlib import Path
from random import Random

import numpy as np
import pytest
from click.testing import CliRunner
from rendering import find_latex_errors
from scipy import stats

import symstat
from symstat.cli import main
from symstat.inference.model_completion import complete_model
from symstat.model.data import bind_inputs
from symstat.probability.simulation import Simulator

FILES = Path(__file__).parent / "files"


def one(**problem):
    return {"problem": [{"task": "mle", "model": "X_i ~ Poisson(r)"} | problem]}


def test_a_sheet_of_the_first_release_builds(folder, pdflatex):
    shutil.copytree(FILES, folder / "course")
    result = CliRunner().invoke(main, ["build", "course/sheet.toml"], catch_exceptions=False)
    assert (result.exit_code, os.listdir("output")) == (0, ["sheet.tex"])
    source = Path("output/sheet.tex").read_text(encoding="utf-8")
    assert find_latex_errors(source) == []
    text = " ".join(source.split())
    parts = [
        r"Sheet 3: 50\% \& more",
        "Problem 1. Calls",
        r"\ln",
        "= 2.75",
        "Problem 2.",
        "Beta}(4, 4)",
    ]
    assert [part for part in parts if part not in text] == []


def test_each_student_has_their_own_data_and_the_key_fits_them(folder):
    sheet = one(model="X_i ~ Bernoulli(p)", simulate={"n": 5, "p": 0.8})
    paths = symstat.build(sheet, "a", "text", variants=6, seed=1, progress=False)
    assert [path.name for path in paths[:2]] == ["sheet-01.txt", "sheet-01-key.txt"]
    samples = []
    for questions, key in zip(paths[::2], paths[1::2], strict=True):
        asked, answered = (
            " ".join(p.read_text(encoding="utf-8").split()) for p in (questions, key)
        )
        listed = re.search(r"values of x are ([^.]*)\.", asked)[1]
        samples.append(x := tuple(map(int, re.findall(r"\d", listed))))
        assert (len(x), 0 < sum(x) < 5, "Likelihood" in asked) == (5, True, False)
        assert (listed in answered, f"= {sum(x) / 5}." in answered) == (True, True)
    assert len(set(samples)) == 6
    fewer = symstat.build(sheet, "b", "text", variants=2, seed=1, progress=False)
    assert [path.read_bytes() for path in fewer] == [path.read_bytes() for path in paths[:4]]
    other = symstat.build(sheet, "c", "text", variants=2, seed=2, progress=False)
    assert [path.read_bytes() for path in other] != [path.read_bytes() for path in fewer]


@pytest.mark.parametrize(
    ("model", "values", "law"),
    [
        ("X_i ~ N(m, sigma^2)", {"m": 170, "sigma^2": 49}, stats.norm(170, 7)),
        ("X_i ~ Gamma(a, b)", {"a": 0.7, "b": 30}, stats.gamma(0.7, scale=1 / 30)),
        ("f(x) = a x^(a - 1), 0 < x < 1", {"a": 3}, stats.beta(3, 1)),
        ("X_i ~ Poisson(r)", {"r": 300}, stats.poisson(300)),
        ("X_i ~ Discrete({0: p, 1: 1 - p})", {"p": 0.2}, stats.bernoulli(0.8)),
    ],
)
def test_data_are_rounded_and_follow_the_model(model, values, law):
    read = complete_model(model, True)
    given = bind_inputs(read, None, values | {"n": 300}, is_conditional=True)
    x = np.array(Simulator(read, given, "").sample_data(Random(1))["x"], dtype=float)
    assert abs(x.mean() - law.mean()) < 4 * law.std() / np.sqrt(300)
    assert x.std() == pytest.approx(law.std(), rel=0.2)
    assert (law.cdf(x) > 0).all()
    assert np.mean(x == x.round(3)) > 0.9


@pytest.mark.parametrize(
    "problem",
    [
        {"model": "Y_i ~ Poisson(r t_i)", "data": {"t": [1, 2, 4]}},
        {"model": "T_i ~ RightCensored(Exponential(r), d_i)"},
        {"model": "(N_1, N_2, N_3) ~ Multinomial(n, [p^2, 2p(1-p), (1-p)^2])"},
        {"model": "X_i ~ N(m, 1)", "values": {"n": 4, "mean(x)": 50}},
        {"task": "posterior", "model": "X ~ Binomial(10, p); p ~ Beta(2, 2)"},
        {"task": "empirical-bayes", "model": "X_i ~ Poisson(t_i); t_i ~ Exponential(r)"},
    ],
    ids=lambda problem: problem["model"],
)
def test_variants_of_other_shapes_of_data(problem, folder):
    paths = symstat.build(one(**problem), format="json", variants=3, progress=False)
    results = [json.loads(path.read_text())["problems"][0]["results"] for path in paths]
    values = [[r["value"] for r in found.values() if "value" in r] for found in results]
    assert (all(values), len(set(map(str, values))) > 1) == (True, True)


@pytest.mark.parametrize(
    ("sheet", "words"),
    [
        ({"title": "Empty"}, "[[problem]]"),
        (one() | {"titel": "A"}, "Did you mean title?"),
        (one(levle=0.9), "problem 1: There is no key 'levle'"),
        (one(task="mel"), "The tasks are"),
        (one(model=3), "model must be text"),
        (one(data={"x": [-1]}), "problem 1: Observation 1"),
        (one(task="posterior", model="X_i ~ Poisson(r); r ~ Gamma(0.001, 1)"), "simulate = {"),
        (one(simulate={"q": 1}), "no q"),
        (one(model="Y_i ~ Poisson(r t_i)"), "a value for t_i"),
    ],
)
def test_errors_are_named_and_nothing_is_written(sheet, words, folder):
    with pytest.raises(symstat.SymstatError, match=re.escape(words)):
        symstat.build(sheet, variants=1, progress=False)
    assert os.listdir() == []


def test_an_edited_sheet_is_not_replaced(folder):
    (path,) = symstat.build(one(), progress=False)
    path.write_text(edited := path.read_text().replace("Problem", "Exercise"))
    with pytest.raises(symstat.OutputError, match="edited"):
        symstat.build(one(), progress=False)
    assert path.read_text() == edited
    assert symstat.build(one(), force=True, progress=False) == [path]
