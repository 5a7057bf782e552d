"""What the tests of the estimation tasks share."""

import symstat

TIMES = [0.8, 2.1, 1.4, 3.5, 0.6]


def run_verified_task(task, model, **options):
    """A result in which every step was verified, or only states something."""
    result = getattr(symstat, task)(model, **options)
    assert "unverified" not in {step["check"] for step in result.to_dict()["steps"]}
    return result


def get_result_values(result):
    return {key: entry.get("value") for key, entry in result.to_dict()["results"].items()}


def get_result_text(result):
    return " ".join(repr(result).split())
