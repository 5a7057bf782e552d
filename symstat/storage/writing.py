"""Atomic writes that never replace the user's content.

Each output file contains a checksum of itself. Only a file whose checksum is valid, and which is
therefore unedited, is replaced without `force`.
"""

import hashlib
import os
import re
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO
lazy import shutil
lazy import tempfile

from symstat.errors import OutputError

_ZERO_CHECKSUM = "0" * 16
# JSON and plain text have no comments, so their checksum is a last line of spaces and tabs.
_CHECKSUM_PATTERN = re.compile(
    rb"(?<=symstat checksum )[0-9a-f]{16}|^[ \t]{64}(?=\r?\n\Z)", re.MULTILINE
)


def compute_checksum(content: bytes) -> str:
    """Return a checksum of `content` that treats CRLF as LF, since git and editors convert it."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _insert_checksum(content: bytes, format: str, digits: str) -> bytes:
    checksum_marker = f"symstat checksum {digits}".encode()
    if content.startswith(b"%PDF"):
        head, keyword, tail = content.rpartition(b"startxref")
        return head + b"% " + checksum_marker + b"\n" + keyword + tail
    match format:
        case "tex" | "fragment" | "beamer":
            return content + b"% " + checksum_marker + b"\n"
        case "markdown" | "html":
            return content + b"\n<!-- " + checksum_marker + b" -->\n"
        case "docx":  # a zip file ends with the length of its comment
            return content[:-2] + len(checksum_marker).to_bytes(2, "little") + checksum_marker
        case "text" | "json":
            return content + _encode_as_whitespace(digits) + b"\n"
    return content


def _encode_as_whitespace(digits: str) -> bytes:
    return f"{int(digits, 16):064b}".replace("0", " ").replace("1", "\t").encode()


def embed_checksum(content: bytes, format: str) -> bytes:
    """Return `content` with its checksum in a comment, or the equivalent in `format`."""
    return _insert_checksum(
        content, format, compute_checksum(_insert_checksum(content, format, _ZERO_CHECKSUM))
    )


def _has_valid_checksum(content: bytes) -> bool:
    """Return whether the last checksum in `content` matches the content."""
    for checksum_marker in list(_CHECKSUM_PATTERN.finditer(content))[-1:]:
        encode_digits = _encode_as_whitespace if checksum_marker[0].isspace() else str.encode
        zeroed_content = (
            content[: checksum_marker.start()]
            + encode_digits(_ZERO_CHECKSUM)
            + content[checksum_marker.end() :]
        )
        return checksum_marker[0] == encode_digits(compute_checksum(zeroed_content))
    return False


def check_replaceable(path: Path, content: bytes = b"") -> None:
    """Raise `OutputError` unless `path` is absent, empty, equal to `content` or unedited."""
    try:
        old = path.read_bytes() if path.is_file() else b""
    except OSError as error:
        raise OutputError(f"Cannot read {path}: {error.strerror}.") from None
    if old not in (b"", content) and not _has_valid_checksum(old):
        cause = (
            "was edited since symstat wrote it"
            if _CHECKSUM_PATTERN.search(old)
            else "may be your own work"
        )
        hint = "Choose another name, or replace it with --force (force=True in Python)."
        raise OutputError(f"{path} {cause}.", hint=hint)


def write_documents(documents: Mapping[Path, bytes], format: str, force: bool) -> None:
    """Write `documents` with checksums. Without `force`, first check that all are replaceable."""
    for path, content in () if force else documents.items():
        check_replaceable(path, content)
    for path, content in documents.items():
        write_atomic_file(path, embed_checksum(content, format))


def write_files(contents: Mapping[Path, bytes], originals: Mapping[Path, bytes]) -> None:
    """Write every file of `contents`. If one fails, restore the earlier ones from `originals`."""
    with ExitStack() as rollback:
        for path, content in contents.items():
            write_atomic_file(path, content)
            rollback.callback(write_atomic_file, path, originals[path])
        rollback.pop_all()


def write_atomic_file(path: Path, content: bytes) -> None:
    """Write `content` to `path`, keeping its links, owner, group and mode.

    A failure leaves the previous content.
    """
    try:
        target = Path(os.path.realpath(path))
        if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
            path.write_bytes(content)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".symstat-") as directory:
            temporary_file = Path(directory, target.name)
            with temporary_file.open("wb") as file:
                _write_and_sync_file(file, content)
            if not target.exists() or _prepare_replacement(target, temporary_file):
                temporary_file.replace(target)
            else:  # `temporary_file` survives a power failure during this write
                _overwrite_file(target, content)
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}.") from None
    except ValueError:
        raise OutputError(f"No file can have the name {str(path)!r}.") from None


def _prepare_replacement(target: Path, temporary_file: Path) -> bool:
    """Copy the metadata of `target` to `temporary_file`. Return whether a rename is lossless."""
    target.open("ab").close()  # raises if `target` is read-only
    old, new = target.stat(), temporary_file.stat()
    if old.st_nlink > 1:
        return False
    try:
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            os.chown(temporary_file, old.st_uid, old.st_gid)
        shutil.copystat(target, temporary_file)  # the mode, and extended attributes such as ACLs
        os.utime(temporary_file)
    except OSError:
        return False
    return True


def _overwrite_file(target: Path, content: bytes) -> None:
    """Write `content` to the inode of `target`, and restore the old bytes if that fails."""
    original = target.read_bytes()
    try:
        with target.open("r+b") as file:
            _write_and_sync_file(file, content)
    except BaseException:
        with target.open("r+b") as file:
            _write_and_sync_file(file, original)
        raise


def _write_and_sync_file(file: BinaryIO, content: bytes) -> None:
    """Make `content` the whole of `file`, and flush it to the disk."""
    file.write(content)
    file.truncate()
    file.flush()
    os.fsync(file.fileno())
