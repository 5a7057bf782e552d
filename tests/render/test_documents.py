import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from exercises import ALL_EXERCISES, derive_exercise
from rendering import build_sheet, find_format_errors

import symstat
from symstat.derivation.steps import Step
from symstat.syntax.tree import Group, Num

ROOT = Path(__file__).parents[2]
EXAMPLES = {
    "bernoulli-mle.tex": ("mle", "X_i ~ Bernoulli(theta)"),
    "beta-bernoulli.tex": ("posterior", "X_i ~ Bernoulli(theta); theta ~ Beta(r, s)"),
    "normal-mle.tex": ("mle", "X_i ~ Normal(mu, sigma^2)"),
    "normal-normal.tex": ("posterior", "X_i ~ N(mu, sigma^2); known sigma; mu ~ N(mu_0, tau^2)"),
    "uniform-mle.tex": ("mle", "X_i ~ Uniform(0, theta)"),
}
WIDE = [
    "Y_i ~ Normal(a + b x_i + c z_i, sigma^2)",
    "X_i ~ N(mu_1, sigma_1^2); Y_j ~ N(mu_2, sigma_2^2); Z_k ~ N(mu_3, sigma_3^2)",
    "(N_1, N_2, N_3, N_4) ~ Multinomial(n, [(2 + theta)/4, (1 - theta)/4, (1 - theta)/4, theta/4])",
]


@pytest.fixture(scope="module")
def results():
    return [*map(derive_exercise, ALL_EXERCISES), *map(symstat.mle, WIDE)]


def test_handouts_compile_with_no_overfull_line(pdflatex, results):
    assert (
        find_format_errors(build_sheet([r.derivation for r in results], plots=False), "tex") == []
    )


def test_fragments_fit_a_plain_article(pdflatex, results):
    assert (
        find_format_errors(build_sheet([r.derivation for r in results], plots=False), "fragment")
        == []
    )


def test_a_long_list_in_a_sentence_breaks(pdflatex):
    numbers = Group("()", tuple(Num(f"{k}.2345") for k in range(16)))
    steps = (Step(("Here they are ", numbers, ".")),)
    derivation = replace(symstat.mle("X_i ~ Poisson(r)").derivation, steps=steps)
    assert find_format_errors(build_sheet([derivation]), "fragment") == []


def test_pdf_is_repeatable(pdflatex, tmp_path):
    result = symstat.mle("X_i ~ Poisson(lambda)")
    result.save(tmp_path / "a.pdf")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "a.pdf").read_bytes() == result.save(tmp_path / "b.pdf")[0].read_bytes()


@pytest.mark.parametrize(
    ("name", "words"), [("a.pdf", r"(?s)Install TeX.*\[export\]"), ("a.docx", r"\[export\]")]
)
def test_without_tex_or_the_extra_it_says_what_to_install(name, words, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "typst", None)
    with pytest.raises(symstat.OutputError, match=words):
        symstat.mle("X_i ~ Poisson(lambda)").save(tmp_path / name)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("name", "example"), EXAMPLES.items())
def test_example_handouts_are_current(name, example, tmp_path):
    task, model = example
    (fresh,) = getattr(symstat, task)(model).save(tmp_path / name)
    remedy = f'uv run symstat {task} "{model}" -o output/{name}'
    assert fresh.read_text("ascii") == (ROOT / "output" / name).read_text("ascii"), remedy


def test_output_does_not_depend_on_the_hash_seed():
    script = (
        "import sys, exercises\n"
        "for e in exercises.ALL_EXERCISES: r = exercises.derive_exercise(e); "
        "sys.stdout.buffer.write(r.document('tex') + r.document('json'))"
    )
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", script],
            cwd=ROOT / "tests",
            env=os.environ | {"PYTHONHASHSEED": seed},
            stdout=subprocess.PIPE,
        )
        for seed in ("1", "2")
    ]
    first, second = (run.communicate()[0] for run in runs)
    assert first.count(b"documentclass") == len(ALL_EXERCISES)
    assert first == second


@pytest.mark.parametrize(
    ("example", "lines"),
    [
        (
            "bernoulli-mle.tex",
            [
                r"\theta^{\sum_{i=1}^n x_i} (1 - \theta)^{n - \sum_{i=1}^n x_i}",
                r"k \log \theta + (n - k) \log(1 - \theta)",
                r"\frac{k}{\hat{\theta}} &= \frac{n - k}{1 - \hat{\theta}}",
                r"k (1 - \hat{\theta}) &= (n - k) \hat{\theta}",
                r"k &= n \hat{\theta}",
                r"-\frac{k}{\theta^2} - \frac{n - k}{(1 - \theta)^2} < 0",
                r"\boxed{\hat{\theta} = \frac{1}{n} \sum_{i=1}^n x_i = \bar{x}.}",
            ],
        ),
        (
            "beta-bernoulli.tex",
            [
                r"\frac{r s}{(r + s)^2 (r + s + 1)}",
                r"\int_0^1 L(\theta) \, \pi(\theta) \, d\theta",
                r"\theta^{r + k - 1} (1 - \theta)^{s + n - k - 1}",
                r"\operatorname{Beta}(r + k, s + n - k)",
                r"\frac{r + s}{r + s + n} \cdot \frac{r}{r + s} + \frac{n}{r + s + n} \cdot",
                r"\frac{B(r + k, s + n - k)}{B(r, s)}",
            ],
        ),
    ],
)
def test_the_textbook_lines_appear_in_order(example, lines):
    task, model = EXAMPLES[example]
    text = getattr(symstat, task)(model).document("tex").decode()
    places = [text.index(line) for line in lines]
    assert places == sorted(places)
