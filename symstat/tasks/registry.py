"""The specification of each task, from which its command, sheet entry and directive are built.

Importing this module does not import SymPy. Each lazy name is used only inside a function or a
lambda, so running a task loads the modules of that task alone.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from symstat.errors import ModelError, SettingsError, suggest_spelling
lazy from symstat.derivation.results import Derivation
lazy from symstat.inference.bayes.conjugate_priors import add_hyperparameters
lazy from symstat.model.data import Inputs
lazy from symstat.model.extensions import (
    add_constants,
    add_future_observation,
    add_null_values,
    add_transform_argument,
    promote_hyperparameters,
)
lazy from symstat.model.model import Model
lazy from symstat.model.options import (
    PosteriorQueries,
    read_equations,
    read_estimator,
    read_event,
    read_level,
    read_null,
    read_target,
)
lazy from symstat.tasks.conjugate import derive_conjugate
lazy from symstat.tasks.empirical_bayes import derive_empirical_bayes
lazy from symstat.tasks.fisher.task import derive_fisher
lazy from symstat.tasks.gibbs import derive_gibbs
lazy from symstat.tasks.lrt.task import derive_lrt
lazy from symstat.tasks.matrix.gibbs import derive_gibbs as derive_matrix_gibbs
lazy from symstat.tasks.matrix.mle import derive_mle as derive_matrix_mle
lazy from symstat.tasks.matrix.posterior import derive_posterior as derive_matrix_posterior
lazy from symstat.tasks.mle.task import derive_mle
lazy from symstat.tasks.mom.task import derive_mom
lazy from symstat.tasks.moments import derive_moments
lazy from symstat.tasks.posterior.task import derive_posterior
lazy from symstat.tasks.predictive import derive_predictive
lazy from symstat.tasks.risk.task import derive_risk
lazy from symstat.tasks.sufficient.task import derive_sufficient

# A dataclass evaluates its annotations, which would load a lazy name. A `type` alias defers it.
type EntryFunction = Callable[..., Derivation]
type ModelExtension = Callable[..., Model]


@dataclass(frozen=True)
class OptionSpec:
    """An option of a task. An empty `metavar` makes it a flag.

    `parse` converts the user's value, or None if there is none, before the model is read.
    """

    name: str
    metavar: str
    help: str
    parse: Callable[[Any], Any] = lambda value: value

    @property
    def keyword(self) -> str:
        """The name of the option as a Python keyword argument."""
        return self.name.replace("-", "_")


@dataclass(frozen=True)
class MatrixVariant:
    """The entry function for a model of vectors: `derive(model, inputs, **options)`."""

    derive: EntryFunction
    option_keywords: tuple[str, ...] = ()

    def supports_options(self, options: Mapping[str, Any]) -> bool:
        """Return whether every option that is not None is one of `option_keywords`."""
        return all(value is None or key in self.option_keywords for key, value in options.items())


@dataclass(frozen=True)
class TaskSpec:
    """A task's name, help text and options, how its model is read, and its entry functions.

    `derive(model, inputs, **options)` and `extend_model(model, **options)` receive every option,
    parsed, by its keyword.
    """

    name: str
    summary: str
    example: str
    derive: EntryFunction
    options: tuple[OptionSpec, ...] = ()
    with_priors: bool = False
    allows_unused_priors: bool = False  # without `with_priors`, ignore a prior and do not raise
    is_conditional: bool = False  # `values` may assign numbers to the parameters
    extend_model: ModelExtension = lambda model, **_: model
    matrix_variant: MatrixVariant | None = None

    @property
    def function_name(self) -> str:
        """The name of the task's function in the `symstat` package."""
        return self.name.replace("-", "_")

    def __reduce__(self) -> tuple[Callable[[str], TaskSpec], tuple[str]]:
        """Pickle the task by name, since its lambdas cannot be pickled."""
        return require_task, (self.name,)


def _parse_prior_flag(value: object) -> bool:
    if value not in (True, False, None):
        raise ModelError(f"The option prior is True or False, not {value!r}.")
    return bool(value)


def _derive_posterior(
    model: Model, inputs: Inputs, level: Any, event: Any, target: Any, null: Any
) -> Derivation:
    queries = PosteriorQueries(
        level, read_event(event, model), read_target(target, model), read_null(null, model)
    )
    return derive_posterior(model, inputs, queries)


_TARGET = OptionSpec("target", "FORMULA", "A function of the parameters.")
_LEVEL = OptionSpec("level", "0.95", "The level of an interval.", lambda level: read_level(level))

TASKS = (
    TaskSpec(
        "mle",
        "Derive maximum likelihood estimates.",
        '"X_i ~ Poisson(lambda)" --data x=3,0,2',
        derive=lambda model, inputs, target, level: derive_mle(
            model, inputs, read_target(target, model), level
        ),
        options=(_TARGET, _LEVEL),
        allows_unused_priors=True,
        matrix_variant=MatrixVariant(
            lambda model, inputs, level: derive_matrix_mle(model, inputs, level), ("level",)
        ),
    ),
    TaskSpec(
        "posterior",
        "Derive a posterior, with its mean, variance, mode and evidence.",
        '"X_i ~ Bernoulli(theta); theta ~ Beta(r, s)" -o beta.tex',
        derive=_derive_posterior,
        options=(
            _LEVEL,
            OptionSpec("event", "RANGE", "Such as 'theta > 1/2'."),
            _TARGET,
            OptionSpec("null", "VALUE", "For a Bayes factor: 'theta = 1/2'."),
        ),
        with_priors=True,
        matrix_variant=MatrixVariant(lambda model, inputs: derive_matrix_posterior(model, inputs)),
    ),
    TaskSpec(
        "predictive",
        "Derive the distribution of a new observation.",
        '"X_i ~ Poisson(r); r ~ Gamma(a, b)" --set x_new=0',
        derive=lambda model, inputs, prior: derive_predictive(model, inputs, prior),
        options=(OptionSpec("prior", "", "Predict before seeing any data.", _parse_prior_flag),),
        with_priors=True,
        extend_model=lambda model, **_: add_future_observation(model),
    ),
    TaskSpec(
        "conjugate",
        "Build a conjugate prior, with its update rule.",
        '"X_i ~ Geometric(p)"',
        derive=lambda model, inputs: derive_conjugate(model, inputs),
        extend_model=lambda model: add_hyperparameters(model),
    ),
    TaskSpec(
        "empirical-bayes",
        "Estimate hyperparameters by the marginal likelihood.",
        '"X_i ~ Poisson(t_i); t_i ~ Gamma(a, b)" --data x=3,0,7',
        derive=lambda model, inputs: derive_empirical_bayes(model, inputs),
        with_priors=True,
        extend_model=lambda model: promote_hyperparameters(model),
    ),
    TaskSpec(
        "gibbs",
        "Derive the full conditionals of a Gibbs sampler.",
        '"X_i ~ N(m, v); m ~ N(0, 9); v ~ InverseGamma(2, 3)"',
        derive=lambda model, inputs: derive_gibbs(model, inputs),
        with_priors=True,
        is_conditional=True,
        matrix_variant=MatrixVariant(lambda model, inputs: derive_matrix_gibbs(model, inputs)),
    ),
    TaskSpec(
        "moments",
        "Derive a mean, a variance and a moment generating function.",
        '"X ~ Beta(r, s)" --set r=2 --set s=3',
        derive=lambda model, inputs: derive_moments(model, inputs),
        is_conditional=True,
        extend_model=lambda model: add_transform_argument(model),
    ),
    TaskSpec(
        "mom",
        "Derive method-of-moments estimates.",
        '"X_i ~ Gamma(a, b)" --data x=0.8,2.1,1.4',
        derive=lambda model, inputs: derive_mom(model, inputs),
    ),
    TaskSpec(
        "sufficient",
        "Derive a minimal sufficient statistic.",
        '"X_i ~ Normal(mu, sigma^2)"',
        derive=lambda model, inputs: derive_sufficient(model, inputs),
    ),
    TaskSpec(
        "fisher",
        "Derive the Fisher information and the Cramér-Rao bound.",
        '"X_i ~ Poisson(lambda)" --target "exp(-lambda)"',
        derive=lambda model, inputs, target: derive_fisher(
            model, inputs, read_target(target, model)
        ),
        options=(_TARGET,),
        is_conditional=True,
    ),
    TaskSpec(
        "risk",
        "Derive an estimator's bias, variance and mean squared error.",
        '"X_i ~ Uniform(0, theta)" --estimator "2 mean(X_i)"',
        derive=lambda model, inputs, estimator, target: derive_risk(
            model, inputs, read_estimator(estimator, model), read_target(target, model)
        ),
        options=(
            OptionSpec("estimator", "FORMULA", "In the observations; by default, the MLE."),
            _TARGET,
        ),
        is_conditional=True,
        extend_model=lambda model, estimator, **_: add_constants(model, estimator),
    ),
    TaskSpec(
        "lrt",
        "Derive the likelihood ratio, Wald and score tests.",
        '"X ~ Binomial(n, p)" --null "p = 1/2" --data x=60 --set n=100',
        derive=lambda model, inputs, null: derive_lrt(model, inputs, null),
        options=(
            OptionSpec(
                "null",
                "EQUATION",
                "Such as 'theta = theta_0' or 'p_1 = p_2'.",
                lambda null: read_equations(null),
            ),
        ),
        extend_model=lambda model, null: add_null_values(model, null),
    ),
)
TASK_NAMES = tuple(task.name for task in TASKS)


def require_task(name: str) -> TaskSpec:
    """Return the task called `name`, in any case and with - or _, or raise `SettingsError`."""
    tasks = {task.name: task for task in TASKS}
    if (task := tasks.get(name.lower().replace("_", "-"))) is None:
        hint = suggest_spelling(name, tasks) or f"The tasks are {', '.join(tasks)}."
        raise SettingsError(f"There is no task '{name}'.", hint=hint)
    return task
