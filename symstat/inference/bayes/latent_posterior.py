"""The posterior of a latent parameter, given the one observation that depends on it."""

from collections.abc import Sequence

from sympy import Expr

from symstat.algebra.scope import Scope
from symstat.distributions.family import Family
from symstat.errors import CannotDerive
from symstat.model.model import Model
from symstat.probability.kernels import Kernel, extract_kernel, recognize_kernel
from symstat.probability.log_densities import expand_log_density


def find_latent_posterior(model: Model, scope: Scope) -> tuple[Kernel, Family, Sequence[Expr]]:
    """Return the kernel, family and parameters of the latent parameter's posterior in `model`.

    Raise `CannotDerive` unless the prior is proper, continuous and conjugate.
    """
    (prior,), (sample,) = model.priors, model.samples
    theta = prior.parameter
    densities = sample.distribution.density, prior.distribution.density
    kernel = extract_kernel(
        [t for density in densities for t in expand_log_density(density, scope)], theta
    )
    is_in_support = any(theta in scope[x].find_dependencies() for x in sample.variables)
    if prior.is_proper and not (is_in_support or prior.distribution.discrete):
        latent_scope = scope.declare_symbol(theta, scope[theta], last=True)
        if match := recognize_kernel(kernel, model, latent_scope, prior.distribution.family):
            return kernel, *match
    message = "symstat needs a conjugate prior, to integrate out the latent parameter."
    raise CannotDerive(message, prior.distribution.node.span)
