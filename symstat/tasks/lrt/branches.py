"""The likelihood ratio test of a null hypothesis that is a union of several branches."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sympy import Expr, Integer, Symbol

from symstat.algebra.functions import MinFunction
from symstat.derivation.messages import Message
from symstat.derivation.sections import SectionKind
from symstat.errors import CannotDerive
from symstat.inference.testing.hypotheses import is_on_boundary, is_pairwise_disjoint
from symstat.syntax.build import make_call
from symstat.syntax.tree import Node, Relation, Sym
from symstat.tasks.lrt.restricted_estimates import list_null_equations, write_branch_maximum
from symstat.tasks.lrt.statistics import HypothesisTestWriter, create_ratio_nodes
from symstat.tasks.sections.numbers import build_value_claim
from symstat.tasks.sections.results import NamedResult
from symstat.verify.claims import Claim


def write_branches(
    branches: Sequence[Mapping[Symbol, Expr]], test: HypothesisTestWriter, likelihood: Node
) -> list[Relation]:
    """Record the smallest statistic over `branches` in `test`, and return its conditions."""
    builder = test.builder
    if builder.likelihood.support_conditions:
        raise CannotDerive(
            "This null has several branches, and the support depends on a parameter.",
            hint="Test each branch by itself, and take the smallest statistic.",
        )
    name = builder.create_symbol("D", "G", "R")
    names = [builder.create_symbol(f"{name.base}_{k + 1}") for k in range(len(branches))]
    builder.begin_section(SectionKind.NULL_FIT)
    clauses = (Message("lrt_null.branch", null=list_null_equations(b, builder)) for b in branches)
    builder.add_step(Message("lrt_null.branches", count=len(branches), branches=clauses))
    deviances, conditions = [], list[Relation]()
    for fixed, branch_name in zip(branches, names, strict=True):
        point = write_branch_maximum(fixed, likelihood, builder)
        text = Message("lrt_null.branch_deviance", null=list_null_equations(fixed, builder))
        branch_test = replace(test, null_values=fixed, restricted=point)
        deviance = branch_test.write_deviance(branch_name, text)
        builder.register_formula(branch_name, deviance.numeric_form or branch_name)
        if claim := build_value_claim([branch_name], builder):
            builder.add_remark(Message("lrt_null.branch_value", value=claim))
        deviances.append(deviance.expr)
        conditions += point.conditions
    minimum, (ratio, statistic) = make_call("min", *names), create_ratio_nodes(builder)
    builder.begin_section(SectionKind.TEST_STATISTICS, Message("lrt.ratio_heading"))
    assumptions = (*test.unrestricted.conditions, *conditions)
    builder.add_step(
        Message("lrt_null.minimum", ratio=ratio, statistic=statistic),
        Claim(builder.define_name(name, minimum), assumptions=assumptions),
        boxed=True,
        summary=Message("lrt_null.minimum_summary", statistic=statistic),
    )
    test.results["lr"] = NamedResult(name, MinFunction(*deviances), numeric_form=minimum)
    builder.add_remark(Message("lrt_null.no_wald_or_score"))
    _write_p_value(branches, test, name)
    return conditions


def _write_p_value(
    branches: Sequence[Mapping[Symbol, Expr]], test: HypothesisTestWriter, name: Sym
) -> None:
    """Write the p-value if Wilks' theorem holds at every point of all `branches`."""
    builder, model = test.builder, test.builder.model
    is_discrete = any(model.scope[p].integer for p in model.parameters)
    is_interior = not any(is_on_boundary(fixed, model) for fixed in branches)
    if is_interior and not is_discrete and is_pairwise_disjoint(branches, model):
        test.results["df"] = NamedResult(Sym("df"), Integer(len(branches[0])))
        builder.add_remark(Message("lrt_null.disjoint"))
        replace(test, null_values=branches[0]).write_p_value(name)
    else:
        builder.begin_section(SectionKind.P_VALUE)
        builder.add_step(Message("lrt_null.no_p_value"))
