"""Lines that have the name of the model's likelihood or posterior, and mean something else."""

import pytest

import symstat

POISSON, WAITING = "X_i ~ Poisson(r); r ~ Gamma(a, b)", "X_i ~ Exponential(r)"


@pytest.mark.parametrize(
    ("model", "sound", "slip"),
    [
        (POISSON, r"$$p(x \mid r) = e^{-r} r^x/x!$$", r"$$p(x \mid r) = e^{r} r^x/x!$$"),
        (
            POISSON,
            r"$$r \mid x \sim \mathrm{Gamma}(7, 4)$$",
            r"$$r \mid x \sim \mathrm{Gamma}(a + n, b + n)$$",
        ),
        (
            WAITING,
            r"For one observation, $$\ell(r) = \log r - r x$$",
            r"We have $$\ell(r) = \log r - r \sum x_i$$",
        ),
        (
            WAITING,
            r"With $m = 1/r$, $$L(m) = m^{-n} e^{-\sum x_i/m}$$",
            r"With $m = 1/r$, $$L(r) = r^{-n} e^{-\sum x_i/r}$$",
        ),
    ],
)
def test_only_the_slip_is_accused(model, sound, slip):
    assert [symstat.check(text, model=model).counts["wrong"] for text in (sound, slip)] == [0, 1]
