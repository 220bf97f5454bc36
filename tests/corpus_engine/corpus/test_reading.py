"""In Python a string may be a path or a text, and a mistyped path must never become a document."""

import pytest

from corpus_engine import InputError, build_index


@pytest.mark.parametrize("holder", [list, tuple, iter])
def test_an_iterable_of_texts_is_documents(tmp_path, holder):
    texts = ["Dog", "", "and/or a dog", *["the hot dog."] * 200]
    assert build_index(holder(texts), tmp_path / "index").count("dog") == 202


@pytest.mark.parametrize(
    "paths",
    [
        ["my notes"],
        ["notse", "papres"],
        ["my notes.txt", "my papers.parquet"],
        ["My Documents/notes", "My Documents/papers"],
        [".", "my notes"],
    ],
)
def test_what_could_be_mistyped_paths_is_an_error(tmp_path, paths):
    with pytest.raises(InputError, match="there is no file"):
        build_index(paths, tmp_path / "index")


def test_the_command_line_takes_only_paths(hitcount):
    assert "there is no file" in hitcount("index", "my notes", "my papers", "--name", "x").err
