import hashlib
import zipfile

import pytest

from fairwatch.sources import FileChanged, find_files, read_file
from tests.sources.feeds import HEADER, collect, feed

CONTENT = HEADER + "a,2025-01-31,Wien,1\n"


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "audit [2025]"
    (root / "inbox/old.csv").mkdir(parents=True)
    junk = [".a.csv", "~$a.csv", ".~lock.a.csv#", "c.csv.part", "Thumbs.db", "desktop.ini"]
    for name in ["b.csv", "A.CSV", *junk]:
        (root / "inbox" / name).write_text(CONTENT)
    return root


@pytest.mark.parametrize("path", ["inbox", "inbox/*", "inbox/*.csv", "**/[aAb].csv", "{}/inbox/*"])
def test_only_data_files_are_found(root, path):
    files = find_files(root, feed(path=path.format(root)))
    assert [file.name for file in files] == ["inbox/A.CSV", "inbox/b.csv"]
    assert files[0].size == len(CONTENT)
    assert files[0].digest() == hashlib.sha256(CONTENT.encode()).hexdigest()


def test_path_that_matches_nothing_gives_no_files(root):
    assert find_files(root, feed(path="elsewhere/*.csv")) == []


@pytest.mark.parametrize("change", [lambda p: p.write_text("cut"), lambda p: p.unlink()])
def test_file_that_changes_while_it_is_read_is_left_for_later(root, change):
    wanted = feed(path="inbox/b.csv")
    batches = read_file(find_files(root, wanted)[0], wanted)
    next(batches)
    change(root / "inbox/b.csv")
    with pytest.raises(FileChanged, match=r"inbox/b\.csv"):
        list(batches)


def test_urls_are_read_through_fsspec(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("q1/a.csv", CONTENT)
    (tmp_path / "b.csv").write_text(CONTENT)
    for url, name in [
        (
            f"zip://q1/*.csv::file://{tmp_path}/all.zip",
            f"zip://q1/a.csv::file://{tmp_path}/all.zip",
        ),
        (f"file://{tmp_path}/*.csv", f"file://{tmp_path}/b.csv"),
    ]:
        wanted = feed(path=url)
        (file,) = find_files(tmp_path, wanted)
        assert file.name == name
        with file.fetched(tmp_path) as copy:
            assert collect(read_file(copy, wanted), wanted).column(0) == ["a"]


def test_name_of_a_url_holds_no_credentials(tmp_path):
    import fsspec

    memory = fsspec.filesystem("memory")
    memory.pipe("/anna:s3cret@host/in/a.csv", CONTENT.encode())
    (file,) = find_files(tmp_path, feed(path="memory://anna:s3cret@host/in/*.csv"))
    memory.rm("/anna:s3cret@host", recursive=True)
    assert file.name == "memory://host/in/a.csv"
    assert "s3cret" not in repr(file)
