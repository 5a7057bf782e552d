"""Numbers from trees: evaluation, quadrature, and the points at which to evaluate."""
