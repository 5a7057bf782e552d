"""Render a file of problems in every format and style, and print what is wrong with each.

    uv run python tests/benchmarks/formats.py problems.jsonl [FORMAT...]

Each line is a problem: `task`, `model`, the task's options as `args`, and `trials`, the first of
which gives `data` and `values`. Problems that symstat refuses are counted, and passed over.
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from rendering import FORMATS, STYLES, build_sheet, find_format_errors

import symstat

BATCH = 60


def derivations(problems):
    for problem in problems:
        trial = (problem.get("trials") or [{}])[0]
        given = {key: trial[key] for key in ("data", "values") if trial.get(key)}
        if task := getattr(symstat, problem["task"], None):
            try:
                yield task(problem["model"], **given, **problem.get("args", {})).derivation
            except symstat.SymstatError:
                continue


def report(derived, formats, styles=tuple(STYLES)):
    total = 0
    for format in formats:
        for style in styles:
            found = []
            for start in range(0, len(derived), BATCH):
                try:
                    found += find_format_errors(
                        build_sheet(derived[start : start + BATCH], **STYLES[style]), format
                    )
                except symstat.SymstatError as error:
                    found.append(str(error))
            print(
                f"{format:9} {style:10} {len(found)} complaints", *found[:8], sep="\n  ", flush=True
            )
            total += len(found)
    return total


if __name__ == "__main__":
    problems = list(map(json.loads, Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()))
    derived = list(derivations(problems))
    print(f"{len(derived)} of {len(problems)} problems derived")
    sys.exit(bool(report(derived, sys.argv[2:] or FORMATS)))
