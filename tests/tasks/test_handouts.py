"""What must be true of every handout."""

import math
import re
from functools import cache
from itertools import pairwise

import pytest
from exercises import ALL_EXERCISES, derive_exercise

from symstat.derivation.messages import get_statement
from symstat.numeric.arithmetic import FAST
from symstat.numeric.definitions import Definitions
from symstat.numeric.evaluate import Evaluator
from symstat.syntax.latex import to_inline_latex, to_latex
from symstat.syntax.parser import parse_expression, parse_statements
from symstat.syntax.printer import to_text
from symstat.syntax.tree import Apply, DistributionNode, Relation, Sym, walk_tree

derived = cache(
    lambda place, with_numbers=True: derive_exercise(ALL_EXERCISES[place], with_numbers)
)
every = pytest.mark.parametrize(
    "place", range(len(ALL_EXERCISES)), ids=lambda place: str(ALL_EXERCISES[place])
)


@every
@pytest.mark.parametrize("with_numbers", [False, True])
def test_every_step_is_verified_or_only_states_something(place, with_numbers):
    result = derived(place, with_numbers)
    for step, entry in zip(result._derivation.steps, result.to_dict()["steps"], strict=True):
        if step.list_claims():
            assert entry["check"] == "numeric"
        elif entry["check"] == "theorem":
            assert "Bayes' theorem" in entry["text"]
        else:
            assert entry["check"] == "definition"
            relations = [
                formula for formula in step.iterate_formulas() if isinstance(formula, Relation)
            ]
            assert relations
            assert all(isinstance(relation.operands[0], Sym) for relation in relations)


def point_of(exercise):
    """The exercise's numbers, with the notation that needs no definition worked out here."""
    point = {name: value for name, value in exercise.values.items() if "^" not in name}
    point |= {name[:-2]: math.sqrt(v) for name, v in exercise.values.items() if "^" in name}
    for name, column in exercise.data.items():
        if not isinstance(column, list):
            point[name] = column
            continue
        index, size = ("j", "m") if f"{name.upper()}_j" in exercise.model else ("i", "n")
        point |= {f"{name}[{index}]": column, f"#{index}": len(column), size: len(column)}
        point |= {f"{name}_(1)": min(column), f"{name}_({size})": max(column)}
        point[f"bar({name})"] = sum(column) / len(column)
    point.setdefault("n", sum(v for name, v in exercise.data.items() if name.startswith("n_")))
    return point


@every
def test_each_printed_result_evaluates_to_its_printed_number(place):
    results = derived(place).to_dict()["results"].values()
    entries = [entry for result in results for entry in result.get("parameters", [result])]
    evaluator = Evaluator(Definitions(), FAST)
    for entry in entries:
        value = evaluator.compile_tree(parse_expression(entry["latex"]))(
            evaluator.make_point(point_of(ALL_EXERCISES[place]))
        )
        assert value == pytest.approx(entry["value"], rel=1e-10)


@every
@pytest.mark.parametrize(
    "printer", [to_latex, to_inline_latex, to_text], ids=["latex", "inline", "plain"]
)
def test_each_displayed_formula_reads_back_as_it_was_printed(place, printer):
    for step in derived(place)._derivation.steps:
        for tree in map(get_statement, step.iterate_formulas()):
            if any(isinstance(part, DistributionNode) for part in walk_tree(tree)):
                continue
            functions = frozenset(
                part.head.name for part in walk_tree(tree) if isinstance(part, Apply)
            )
            text = printer(tree)
            has_commas = re.search(r"\.\.\.|\\dots", text)
            read = (
                parse_statements(text)[0].items
                if has_commas
                else [parse_expression(text, functions)]
            )
            assert bare(", ".join(map(printer, read))) == bare(text)


def bare(text):
    """Without the dots and brackets that only group what is grouped anyway."""
    return re.sub(r"\\cdot|\\,|\\left|\\right|[ *()\[\]]", "", text)


@every
def test_no_line_repeats_the_one_before(place):
    rows = [
        to_latex(get_statement(row.formula))
        for step in derived(place)._derivation.steps
        for row in step.rows
    ]
    assert all(above != below for above, below in pairwise(rows))
