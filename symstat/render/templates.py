"""Template loading and rendering. User templates override the built-in ones."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import (
    ChoiceLoader,
    Environment,
    FileSystemBytecodeCache,
    FunctionLoader,
    PackageLoader,
    PrefixLoader,
    StrictUndefined,
    TemplateSyntaxError,
)
from jinja2.bccache import Bucket
from jinja2.sandbox import SandboxedEnvironment

from symstat.errors import OutputError, SymstatError, suggest_spelling
from symstat.render.blocks import wrap_text
from symstat.render.media import to_mathml
from symstat.render.resources import Resources
from symstat.render.template_context import to_plain_value
from symstat.storage.files import read_text
from symstat.storage.settings import Style
from symstat.version import VERSION

_BUILT_IN_LOADER = PackageLoader("symstat.templates", "")
_NO_RESOURCES = Resources()


class _BytecodeCache(FileSystemBytecodeCache):
    """A cache of compiled built-in templates.

    It follows the location and write policy of this module's bytecode, and ignores read and write
    errors.
    """

    def __init__(self, module: str) -> None:
        super().__init__(str(Path(module).parent), f"%s.{VERSION}.jinja-{jinja2.__version__}")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):  # a damaged file may raise anything
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        if not sys.dont_write_bytecode:
            with suppress(OSError):
                super().dump_bytecode(bucket)


@cache
def get_environment(
    directory: Path | None = None, resources: Resources = _NO_RESOURCES
) -> Environment:
    """Return the environment for `directory`, with the LaTeX-safe delimiters `<% %>`, `<< >>`.

    User templates may be untrusted, so they are sandboxed.
    """

    def load_user_template(name: str) -> str | None:
        path = directory / Path(name).name if directory else None
        return read_text(resources.require_readable(path)) if path and path.is_file() else None

    built_in, bytecode = _BUILT_IN_LOADER, __spec__ and __spec__.cached
    environment = (SandboxedEnvironment if directory else Environment)(
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        loader=ChoiceLoader(
            [PrefixLoader({"symstat": built_in}), FunctionLoader(load_user_template), built_in]
        ),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        cache_size=0 if directory else 400,  # user templates may change between renders
        bytecode_cache=_BytecodeCache(bytecode) if bytecode and not directory else None,
    )
    environment.filters["filled"] = wrap_text
    environment.globals["mathml"] = to_mathml
    return environment


def render_template(name: str, style: Style, /, **values: Any) -> str:
    """Render the template `name`. If `style` has a template directory, `values` are made plain."""
    if (directory := style.template) is None:
        return get_environment().get_template(name).render(values)
    _check_template_directory(directory)
    resources, context = Resources.from_style(style), to_plain_value(values)
    try:
        return get_environment(directory, resources).get_template(name).render(context)
    except SymstatError:
        raise
    except Exception as error:
        location = name
        if isinstance(error, TemplateSyntaxError):
            location = f"{error.name}, line {error.lineno}"
        raise OutputError(f"A template in {directory} fails ({location}): {error}") from None


def _check_template_directory(directory: Path) -> None:
    """Raise `OutputError` if `directory` is missing, or has only misnamed templates."""
    if not directory.is_dir():
        raise OutputError(f"There is no folder of templates {directory}.")
    built_in_names = {name for name in _BUILT_IN_LOADER.list_templates() if name.endswith(".j2")}
    names = sorted(path.name for path in directory.glob("*.*"))
    for name in names if built_in_names.isdisjoint(names) else ():
        if hint := suggest_spelling(name, built_in_names):
            raise OutputError(f"{directory / name} overrides none of the templates.", hint=hint)
