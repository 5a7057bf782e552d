"""Reading and decoding text files, with a size limit."""

import codecs
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO
lazy import tomllib

lazy from charset_normalizer import from_bytes

from symstat.errors import ParseError

MAX_FILE_BYTES = 20_000_000
LINE_END = re.compile(r"\r\n|[\r\n]")
# A file is binary if it has more NULs than this, which may be stray, in its leading characters.
_MAX_NUL_COUNT, _BINARY_PROBE_LENGTH = 2, 1024
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf_8",
    codecs.BOM_UTF16_LE: "utf_16_le",
    codecs.BOM_UTF16_BE: "utf_16_be",
}


@dataclass(frozen=True)
class DecodedText:
    """The text of a file, and what is needed to encode it to the same bytes again."""

    text: str
    encoding: str  # a codec that writes no byte order mark of its own
    byte_order_mark: bytes

    def encode_text(self, text: str) -> bytes:
        """Encode `text` as the file was encoded."""
        return self.byte_order_mark + text.encode(self.encoding)


def decode_with_encoding(content: bytes, name: str) -> DecodedText:
    """Decode `content` as UTF-8, UTF-16 or Windows-1252. `name` is used in the error message."""
    # The library rates samples of the text by how much they resemble prose, which formulas and
    # tables do not. With empty samples, it returns the first encoding in which `content` is valid.
    match = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    ).best()
    if match is None or str(match).count("\0", 0, _BINARY_PROBE_LENGTH) > _MAX_NUL_COUNT:
        raise ParseError(
            f"{name} is not text in the encoding UTF-8, Windows-1252, or UTF-16 with a byte order "
            "mark.",
            hint="If it has another encoding, such as Latin-2 or MacRoman, save it as UTF-8.",
        )
    mark = next(filter(content.startswith, _BYTE_ORDER_MARKS), b"") if match.bom else b""
    return DecodedText(str(match), _BYTE_ORDER_MARKS.get(mark, match.encoding), mark)


def decode_text(content: bytes, name: str) -> str:
    """Return the text of `content`, without a byte order mark."""
    return decode_with_encoding(content, name).text


def read_stream(stream: BinaryIO, name: str) -> bytes:
    """Return the content of `stream`. Raise `ParseError` if it exceeds `MAX_FILE_BYTES`."""
    content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise ParseError(f"{name} is larger than {MAX_FILE_BYTES // 10**6} MB.")
    return content


def read_bytes(path: Path) -> bytes:
    """Return the content of `path`, or raise `ParseError`."""
    try:
        with path.open("rb") as file:
            return read_stream(file, str(path))
    except OSError as error:
        raise ParseError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError:
        raise ParseError(f"No file can have the name {str(path)!r}.") from None


def read_text(path: Path) -> str:
    """Return the decoded content of `path`, or raise `ParseError`."""
    return decode_text(read_bytes(path), str(path))


def read_toml(path: Path) -> dict[str, Any]:
    """Return the TOML table in `path`, or raise `ParseError`."""
    text = LINE_END.sub("\n", read_text(path)).replace("\xa0", " ")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = "Text goes in straight quotes, and text with a backslash in 'single' ones."
        raise ParseError(f"{path} is not valid TOML: {error}.", hint=hint) from None


def is_same_file(first: str | Path, second: str | Path) -> bool:
    """Return whether both paths exist and refer to one file."""
    return os.path.exists(first) and os.path.exists(second) and os.path.samefile(first, second)
