"""Building a sheet: one document, or a variant with simulated data and a key for each student."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from random import Random
from typing import Any

import click

from symstat.course.sheet import Sheet, read_sheet
from symstat.errors import SettingsError, prefix_errors
from symstat.render.inputs import list_input_files
from symstat.service.request import DataFile, Request, check_output_collisions
from symstat.service.workers import run_with_timeout
from symstat.storage.arguments import parse_path_argument, require_type
from symstat.storage.files import read_toml
from symstat.storage.formats import (
    FORMATS,
    append_tag,
    confine_generated_paths,
    list_output_files,
    require_format,
    resolve_format,
)
from symstat.storage.project import find_project_directory
from symstat.storage.settings import Style
from symstat.storage.writing import check_replaceable, write_documents
lazy from symstat.course.problem_inputs import describe_request
lazy from symstat.course.variants import VariantGenerator, is_data_dependent
lazy from symstat.render.documents import Document, Part, render_bytes
lazy from symstat.service.result import Result

MAX_VARIANTS = 1000
type SolvedProblems = Sequence[tuple[Request, Result]]


@dataclass(frozen=True)
class BuildPlan:
    """A validated sheet, and the files to write for it."""

    sheet_path: Path
    sheet: Sheet
    format: str
    variant_count: int  # 0 for one document with the sheet's data
    seed: int
    force: bool
    output_files: Sequence[Sequence[tuple[Path, Style]]]  # for each variant: its document and key

    @property
    def output_paths(self) -> list[Path]:
        return [path for files in self.output_files for path, _ in files]


def build(
    sheet: str | PathLike[str] | Mapping[str, Any],
    output: str | PathLike[str] | None = None,
    format: str | None = None,
    *,
    variants: int = 0,
    seed: int = 1,
    force: bool = False,
    progress: bool = True,
    **settings: Any,
) -> list[Path]:
    """Make one document from a sheet of problems: a TOML file, or the same as a dictionary.

    `output` is a file or a directory, by default `output/`. `variants` is a number of students,
    each of whom gets the questions with simulated data, and a key. Returns the files
    written. If any problem fails, none is.
    """
    return execute_build(
        plan_build(sheet, output, format, variants, seed, force, settings), progress
    )


def plan_build(
    sheet: str | PathLike[str] | Mapping[str, Any],
    output: str | PathLike[str] | None,
    format: str | None,
    variants: int,
    seed: int,
    force: bool,
    settings: Mapping[str, Any],
) -> BuildPlan:
    """Validate the arguments of `build`, read the sheet and name the outputs. Derive nothing."""
    if not (isinstance(variants, int) and 0 <= variants <= MAX_VARIANTS):
        raise SettingsError(f"The number of variants must be from 0 to {MAX_VARIANTS}.")
    require_type("force", force, int | None, "True or False")
    file = parse_path_argument("sheet", "sheet.toml" if isinstance(sheet, Mapping) else sheet)
    output = None if output in (None, "") else parse_path_argument("output", output)
    entries = sheet if isinstance(sheet, Mapping) else read_toml(file)
    project_directory = None if isinstance(sheet, Mapping) else find_project_directory(file.parent)
    course_style = Style.from_directory(file.parent).apply_settings(
        {"questions": True} if variants else {}
    )
    course_style.apply_settings(settings)  # raise for these without the sheet's name as a prefix
    with prefix_errors(str(file)):
        parsed_sheet = read_sheet(entries, file.parent, project_directory, course_style, settings)
    target, format = _resolve_output(file, output or Path("output"), format)
    digit_count = max(2, len(str(variants)))
    variant_paths = [
        append_tag(target, f"{number:0{digit_count}}") for number in range(1, variants + 1)
    ]
    styles = [parsed_sheet.style, *(problem.style for problem in parsed_sheet.problems)]
    key_style = next((style for style in styles if style.has_key), parsed_sheet.style)
    output_files = [
        list_output_files(path, key_style, format) for path in variant_paths or [target]
    ]
    plan = BuildPlan(file, parsed_sheet, format, variants, seed, force, output_files)
    paths = plan.output_paths
    confine_generated_paths(paths, output)
    inputs = [path for problem in parsed_sheet.problems for path in problem.request.files]
    check_output_collisions(paths, [file, *inputs, *list_input_files(parsed_sheet.style)])
    for path in () if force else paths:
        check_replaceable(path)  # fail early; `write_documents` checks again
    return plan


def execute_build(plan: BuildPlan, progress: bool, timeout: float | None = None) -> list[Path]:
    """Render the documents of `plan` within `timeout` seconds, write them, and return the paths."""
    step_count = len(plan.sheet.problems) * (1 + plan.variant_count) + len(plan.output_paths)
    with (
        prefix_errors(str(plan.sheet_path)),
        click.progressbar(
            length=step_count, label="Building", file=sys.stderr, hidden=not progress
        ) as bar,
    ):
        call = partial(_render_documents, plan)
        documents = run_with_timeout(call, timeout, "The build", bar.update)
    write_documents(documents, plan.format, plan.force)
    return plan.output_paths


def _render_documents(
    plan: BuildPlan, advance_progress: Callable[[int], None]
) -> dict[Path, bytes]:
    """Return the content of each output file of `plan`."""
    documents = {}
    variants = _solve_variants(plan.sheet, plan.variant_count, plan.seed, advance_progress)
    for index, solutions in enumerate(variants):
        version = f"Version {index + 1}" if plan.variant_count else ""
        for path, style in plan.output_files[index]:
            documents[path] = _render_sheet(plan.sheet, solutions, version, style.key, plan.format)
            advance_progress(1)
    return documents


def _resolve_output(sheet: Path, output: Path, format: str | None) -> tuple[Path, str]:
    if output.suffix and not output.is_dir():
        return output, resolve_format(output, format)
    format = require_format("tex" if format in (None, "") else format)
    stem = f"{sheet.stem}-slides" if format == "beamer" else sheet.stem
    return output / f"{stem}{FORMATS[format][0]}", format


def _solve_variants(
    sheet: Sheet, variants: int, seed: int, advance_progress: Callable[[int], None]
) -> Iterator[SolvedProblems]:
    """Yield the solved problems of each variant. Its data depend on `seed`, not on `variants`."""
    base_solutions, generators = [], {}
    for number, problem in enumerate(sheet.problems, 1):
        with prefix_errors(f"problem {number}"):
            base_solutions.append((problem.request, result := problem.request.run_task()))
            if (
                variants
                and problem.simulation_values is not None
                and is_data_dependent(problem.request, result.derivation)
            ):
                generators[number] = VariantGenerator(
                    problem.request, result.derivation, problem.simulation_values
                )
        advance_progress(1)
    if not variants:
        yield base_solutions
    for variant_index in range(variants):
        solutions = []
        for number, base_solution in enumerate(base_solutions, 1):
            with prefix_errors(f"problem {number}"):
                random = Random(f"{seed} {variant_index} {number}")
                solutions.append(
                    generators[number].sample_variant(random)
                    if number in generators
                    else base_solution
                )
            advance_progress(1)
        yield solutions


def _render_sheet(
    sheet: Sheet, solutions: SolvedProblems, version: str, is_key: bool, format: str
) -> bytes:
    pairs = list(zip(sheet.problems, solutions, strict=True))
    if format == "json":
        records = [
            {"title": problem.title, "data": _get_inline_data(request)}
            | ({"introduction": problem.introduction} if problem.introduction else {})
            | result.to_dict()
            for problem, (request, result) in pairs
        ]
        texts = {key: getattr(sheet, key) for key in ("title", "subtitle", "introduction")}
        content = {key: text for key, text in texts.items() if text} | {"problems": records}
        text = json.dumps(content, indent=2, default=str)
        return f"{text}\n".encode()
    parts = [
        Part(
            result.derivation,
            replace(problem.style, key=is_key),
            problem.title,
            problem.introduction,
            describe_request(request),
        )
        for problem, (request, result) in pairs
    ]
    subtitle = " – ".join(filter(None, (sheet.subtitle, version)))
    style = replace(sheet.style, key=is_key)
    return render_bytes(Document(parts, style, sheet.title, subtitle, sheet.introduction), format)


def _get_inline_data(request: Request) -> dict[str, Any]:
    """Return the entries of `request.data` that are not files."""
    return {str(k): v for k, v in request.data.items() if not isinstance(v, DataFile)}
