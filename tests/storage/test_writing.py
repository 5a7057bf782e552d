import errno
import json
import os
import zipfile

import pytest

import symstat
from symstat.storage.writing import write_atomic_file, write_documents


@pytest.fixture(scope="module")
def results():
    return symstat.mle("X_i ~ Poisson(r)"), symstat.mle("X_i ~ Geometric(p)")


@pytest.mark.parametrize("name", ["a.tex", "a.md", "a.html", "a.txt", "a.json", "a.docx", "a.pdf"])
def test_a_file_is_replaced_until_it_is_edited(name, results, folder):
    (path,) = results[0].save(name)
    first = path.read_bytes()
    results[1].save(name)
    second = path.read_bytes()
    assert first != second
    path.write_bytes(edited := second[:40] + b"!" + second[41:])
    with pytest.raises(symstat.OutputError, match="edited since"):
        results[0].save(name)
    assert path.read_bytes() == edited
    path.write_bytes(second)
    assert [file.name for file in folder.iterdir()] == [name]
    if name == "a.json":
        assert json.loads(second) == results[1].to_dict()
    if name == "a.docx":
        assert zipfile.ZipFile(path).testzip() is None
    if name == "a.pdf":
        assert second.rstrip().endswith(b"%%EOF")


def test_a_checksum_of_the_first_release_is_still_read(results, folder):
    """Its digits are the start of the SHA-256 of the file with zeros in their place."""
    (folder / "a.tex").write_bytes(b"Old.\r\n% symstat checksum 0b6ece05ea89bc0b\r\n")
    results[0].save("a.tex")
    assert "Poisson" in (folder / "a.tex").read_text()


@pytest.mark.parametrize("addition", ["", "\n% and my own words\n"])
def test_the_users_work_is_refused(addition, results, folder):
    own = results[0].save("b.tex")[0].read_text() if addition else "My notes"
    (folder / "a.tex").write_text(own + addition)
    with pytest.raises(symstat.OutputError, match="force"):
        results[1].save("a.tex")
    assert (folder / "a.tex").read_text() == own + addition


def test_no_file_is_written_if_one_is_refused(folder):
    (folder / "key.tex").write_text("mine")
    with pytest.raises(symstat.OutputError):
        write_documents({folder / "a.tex": b"a", folder / "key.tex": b"b"}, "tex", force=False)
    assert [file.name for file in folder.iterdir()] == ["key.tex"]


def test_a_full_disk_leaves_the_old_file(folder, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (folder / "a.tex").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(symstat.OutputError, match="No space"):
        write_atomic_file(folder / "a.tex", b"new")
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"a.tex": "old"}


@pytest.mark.skipif(os.name != "posix", reason="modes and links")
def test_a_mode_and_a_link_are_kept(folder):
    (target := folder / "a.tex").write_text("old")
    target.chmod(0o640)
    (folder / "link.tex").symlink_to(target)
    write_atomic_file(folder / "link.tex", b"new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o640)
