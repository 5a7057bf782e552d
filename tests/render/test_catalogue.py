"""The catalogue and the code agree on every message, including those that no test reaches."""

import ast
import tomllib
from pathlib import Path

import pytest

import symstat
from symstat.derivation.messages import Message
from symstat.render.messages import PLACEHOLDER, Catalogue
from symstat.syntax.tree import Sym

SOURCE_DIRECTORY = Path(symstat.__file__).parent
CATALOGUE_DIRECTORY = Path(__file__).parents[2] / "templates" / "messages" / "en"


def list_message_calls():
    """Return the location, id and argument names of each `Message(...)` and `Rule(...)`."""
    calls = []
    for path in sorted(SOURCE_DIRECTORY.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("Message", "Rule"):
                location = f"{path.relative_to(SOURCE_DIRECTORY)}:{node.lineno}"
                assert isinstance(node.args[0], ast.Constant), f"{location}: the id is no literal"
                calls.append((location, node.args[0].value, {k.arg for k in node.keywords}))
    return calls


def load_entries():
    return {
        f"{path.stem}.{key}": entry
        for path in CATALOGUE_DIRECTORY.glob("*.toml")
        if path.stem != "grammar"
        for key, entry in tomllib.loads(path.read_text(encoding="utf-8")).items()
    }


def find_argument_names(entry):
    if isinstance(entry, str):
        return {name for name, _ in PLACEHOLDER.findall(entry)}
    cases = (case for key, case in entry.items() if key != "select")
    return {entry["select"]}.union(*map(find_argument_names, cases))


def test_each_message_passes_the_arguments_of_its_entry_and_each_entry_is_used():
    entries, calls = load_entries(), list_message_calls()
    assert {message_id for _, message_id, _ in calls} == set(entries)
    mismatches = [
        (location, message_id, names ^ find_argument_names(entries[message_id]))
        for location, message_id, names in calls
        if names != find_argument_names(entries[message_id])
    ]
    assert mismatches == []


@pytest.mark.parametrize(
    ("entry", "arguments", "expected"),
    [
        ("Take {items}.", {"items": ["a"]}, "Take a."),
        ("Take {items}.", {"items": ["a", "b", "c"]}, "Take a, b and c."),
        ("Take {items:or}.", {"items": ["a", "b"]}, "Take a or b."),
        ("So[[, if {items}]].", {"items": []}, "So."),
        ("So[[, if {items}]].", {"items": ["a"]}, "So, if a."),
        ("{noun:capital}.", {"noun": "gamma"}, "Gamma."),
        ("{noun:indefinite}", {"noun": "exponential"}, "an exponential"),
        ("{noun:indefinite}", {"noun": "uniform"}, "a uniform"),
        ({"select": "n", "one": "1 cell", "other": "{n} cells"}, {"n": 1}, "1 cell"),
        ({"select": "n", "one": "1 cell", "other": "{n} cells"}, {"n": 0}, "0 cells"),
        ({"select": "items", "one": "It is", "other": "They are"}, {"items": [1, 2]}, "They are"),
        ({"select": "flag", "true": "yes", "false": "no"}, {"flag": False}, "no"),
        ("{text}", {"text": "{items} [[x]]"}, "{items} [[x]]"),
    ],
)
def test_pattern_is_formatted(monkeypatch, entry, arguments, expected):
    catalogue = Catalogue("en")
    get_entry = catalogue.get_entry
    monkeypatch.setattr(catalogue, "get_entry", lambda id: entry if id == "x.y" else get_entry(id))
    assert catalogue.format_text(Message("x.y", **arguments)) == (expected,)


def test_formula_stays_a_separate_part():
    parts = Catalogue("en").format_text(Message("problem.constants", equations=[Sym("a")]))
    assert parts == ("Take ", Sym("a"), ".")
