"""Converting Markdown to Word and PDF with the pandoc and Typst of the `export` extra.

pandoc runs in its sandbox, and Typst's root is a temporary directory. Each sees only the pictures
that `Resources` allows and that are passed to it.
"""

import json
import mimetypes
import re
import shutil
from base64 import b64encode
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any, Literal
from urllib.parse import unquote
lazy from urllib.request import DataHandler, Request

lazy import pypandoc
lazy import typst

from symstat.errors import OutputError
from symstat.render.programs import create_build_directory, run_program
from symstat.render.resources import Resources
from symstat.render.word import finish_word_file
from symstat.storage.files import read_bytes

INSTALL_HINT = """run pip install ".[export]" in symstat's folder."""
_MARKDOWN = "markdown-raw_html-raw_tex-raw_attribute-citations-auto_identifiers"
_FITTED_SVG = '#set page(width: auto, height: auto, margin: 0pt)\n#image("picture.svg")'


def has_tex() -> bool:
    return shutil.which("pdflatex") is not None


def has_extra() -> bool:
    return all(map(find_spec, ("pypandoc", "typst")))


def convert_to_pdf(markdown: str, page: str, resources: Resources) -> bytes:
    """Typeset `markdown` with Typst. `page` is the Typst code that precedes the text."""
    files = _read_page_files(page, resources)

    def store_picture(content: bytes, extension: str) -> str:
        files[name := f"symstat-picture-{len(files)}{extension}"] = content
        return name

    tree = _parse_markdown(markdown, resources, store_picture)
    body = _run_pandoc(tree, "json", "typst").decode()
    return _run_typst(page + body, files, "pdf")


def convert_to_word(markdown: str, paper: str, resources: Resources) -> bytes:
    """Convert `markdown` to .docx. Word needs a bitmap beside each SVG, which Typst draws."""
    svg_by_bitmap = {}

    def embed_picture(content: bytes, extension: str) -> str:
        if extension == ".svg":
            bitmap = _run_typst(_FITTED_SVG, {"picture.svg": content}, "png")
            svg_by_bitmap[bitmap] = content
            content, extension = bitmap, ".png"
        media_type, _ = mimetypes.guess_file_type(f"picture{extension}")
        return f"data:{media_type};base64,{b64encode(content).decode()}"

    tree = _parse_markdown(markdown, resources, embed_picture)
    return finish_word_file(_run_pandoc(tree, "json", "docx"), svg_by_bitmap, paper)


def _parse_markdown(
    markdown: str, resources: Resources, add_picture: Callable[[bytes, str], str]
) -> str:
    """Return pandoc's JSON tree, with each picture at the URL that `add_picture` returns for it."""

    def replace_url(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("t") == "Image":
            target = node["c"][2]
            target[0] = add_picture(*_read_picture(target[0], resources))
        return node

    tree = _run_pandoc(markdown, _MARKDOWN, "json")
    return json.dumps(json.loads(tree, object_hook=replace_url))


def _read_picture(url: str, resources: Resources) -> tuple[bytes, str]:
    """Return the content and the extension of a picture, given as a data URL or a path."""
    if url.startswith("data:"):
        try:
            response = DataHandler().data_open(Request(url))
        except ValueError as error:
            raise OutputError(f"A picture's data URL is malformed: {error}.") from None
        return response.read(), mimetypes.guess_extension(response.info().get_content_type()) or ""
    if (path := resources.find_file(unquote(url))) is None:
        hint = "Put it in the template directory. Pictures are not downloaded."
        raise OutputError(f"The template's picture {unquote(url)} was not found.", hint=hint)
    return read_bytes(path), path.suffix.lower()


def _read_page_files(page: str, resources: Resources) -> dict[str, bytes]:
    """Return the project's files that a string literal in `page` names by a relative path."""
    names = (name for name in re.findall(r'"([\w /.-]+)"', page) if name[0] != "/")
    paths = {
        name: resources.find_file(name) for name in names if ".." not in PurePosixPath(name).parts
    }
    return {name: read_bytes(path) for name, path in paths.items() if path}


def _run_pandoc(source: str, source_format: str, target_format: str) -> bytes:
    options = ["--sandbox", "--fail-if-warnings", "--wrap=none"]
    formats = ["-f", source_format, "-t", target_format]
    command = [pypandoc.get_pandoc_path(), *options, *formats, "-o", "target", "source"]
    with create_build_directory({"source": source.encode()}) as directory:
        if (run := run_program(command, directory)).returncode:
            hint = run.stderr.decode(errors="replace")[:500].strip()
            raise OutputError("pandoc could not make the document.", hint=hint)
        return Path(directory, "target").read_bytes()


def _run_typst(source: str, files: Mapping[str, bytes], format: Literal["pdf", "png"]) -> bytes:
    with create_build_directory({**files, "symstat-main.typ": source.encode()}) as root:
        try:
            return typst.compile(
                root / "symstat-main.typ",
                root=root,
                package_cache_path=root,
                format=format,
                ppi=200,
                timestamp=0,
            )
        except typst.TypstError as error:
            raise OutputError("Typst could not make the document.", hint=str(error)) from None
