"""Decoding, and writing that keeps a file's identity."""

import errno
import os

import pytest

from symstat.errors import OutputError, ParseError
from symstat.storage.files import decode_text, decode_with_encoding
from symstat.storage.writing import write_atomic_file, write_files

WESTERN = [
    "",
    "é",
    "a\0é",
    "ÄÖÜ;x\n1;2",
    "x² ± ½ × µ\n",
    "“€”",
    "a" * 5000 + "ß",
    "% coding: utf-8\né",
]
MATHEMATICAL = ["N(μ, σ²)", "θ", "∑∫∝≤→ℓ′" * 900, "x̄ = 𝔼[X]", "% coding: cp1252\nμ", "均值"]
IS_ROOT = os.name == "posix" and os.geteuid() == 0


@pytest.mark.parametrize(
    ("text", "encoding", "mark"),
    [(text, "cp1252", "") for text in WESTERN]
    + [
        (text, encoding, mark)
        for text in WESTERN + MATHEMATICAL
        for encoding, mark in [
            ("utf-8", ""),
            *((f"utf-{e}", "\ufeff") for e in (8, "16le", "16be")),
        ]
    ],
)
def test_text_is_decoded_and_encoded_to_the_same_bytes(text, encoding, mark):
    content = (mark + text).encode(encoding)
    decoded = decode_with_encoding(content, "a")
    assert (decoded.text, decoded.encode_text(text)) == (text, content)


@pytest.mark.parametrize(
    "content",
    [
        "très".encode("mac_roman"),
        "šťastný".encode("cp1250"),
        "x = 1".encode("utf-16-le"),
        "x = 1".encode("utf-32"),
        b"PK\x03\x04\x14\0\0\0",
    ],
)
def test_the_error_for_other_bytes_names_the_encoding(content):
    with pytest.raises(ParseError, match="encoding"):
        decode_text(content, "a")


@pytest.mark.parametrize("content", [b"", b"new", b"much longer than before"])
def test_a_hard_link_is_kept(content, folder):
    (path := folder / "a").write_bytes(b"old text")
    (folder / "b").hardlink_to(path)
    write_atomic_file(path, content)
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == {
        "a": content,
        "b": content,
    }


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_failed_write_in_place_restores_the_content(error, folder, monkeypatch):
    (path := folder / "a").write_bytes(b"old")
    (folder / "b").hardlink_to(path)

    def fail_on_new_content(_):
        if path.read_bytes() != b"old":
            raise error

    monkeypatch.setattr(os, "fsync", fail_on_new_content)
    with pytest.raises((OutputError, KeyboardInterrupt)):
        write_atomic_file(path, b"new and longer")
    assert (path.read_bytes(), path.samefile(folder / "b")) == (b"old", True)


@pytest.mark.skipif(not IS_ROOT, reason="only root can create another user's file")
@pytest.mark.parametrize("may_chown", [True, False])
def test_the_owner_group_and_mode_are_kept(may_chown, folder, monkeypatch):
    def refuse_chown(*_):
        raise PermissionError

    (path := folder / "a").write_bytes(b"old")
    os.chown(path, 1234, 5678)
    path.chmod(0o2664)
    os.utime(path, (0, 0))
    if not may_chown:
        monkeypatch.setattr(os, "chown", refuse_chown)
    write_atomic_file(path, b"new")
    status = path.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o7777) == (1234, 5678, 0o2664)
    assert (path.read_bytes(), status.st_mtime > 0) == (b"new", True)


def test_earlier_files_are_restored_if_a_later_one_fails(folder):
    (first := folder / "a").write_bytes(b"old")
    (second := folder / "b").mkdir()
    with pytest.raises(OutputError):
        write_files({first: b"new", second: b"new"}, {first: b"old", second: b""})
    assert first.read_bytes() == b"old"
