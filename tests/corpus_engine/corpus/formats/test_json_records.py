import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_engine import InputError
from corpus_engine.corpus.formats import json_records
from tests.corpus_engine.corpus.reading import read

strings = st.text('a\\"[]{},\né', max_size=6)


@pytest.fixture(params=[0, 1 << 30], ids=["by arrow", "one by one"], autouse=True)
def _either_way(request, monkeypatch):
    monkeypatch.setattr(json_records, "LEAST_BYTES_FOR_ARROW", request.param)


@given(st.lists(strings, min_size=1, max_size=5), st.sampled_from([None, 2]), st.booleans())
def test_an_array_is_read_whatever_its_strings_hold(tmp_path, texts, indent, as_records):
    values = [{"more": [{"text": text}], "text": text} for text in texts] if as_records else texts
    (tmp_path / "a.json").write_bytes(json.dumps(values, indent=indent).encode())
    assert read(tmp_path / "a.json").texts == texts


def test_records_may_differ_in_keys_case_and_types(save):
    records = [
        {"id": 1, "text": "one"},
        {"id": "b", "Text": "two", "title": "T"},
        {"text": ["three", "four"]},
        {"text": 1984},
        {"text": None},
        {"text": "half \ud83d"},
    ]
    found = read(save("a.jsonl", "\r\n\r\n".join(map(json.dumps, records))))
    assert found.texts == ["one", "two", "three\nfour", "1984", "", "half ?"]
    assert [row["id"] for row in found.rows[:3]] == ["1", "b", None]


@pytest.mark.parametrize("order", [1, -1])
def test_a_record_may_lack_one_of_several_columns(order, save):
    lines = ['{"title": "A"}', '{"title": "B", "abstract": "b"}'][::order]
    found = read(save("a.jsonl", "\n".join(lines)), text_columns=["title", "abstract"])
    assert [text.split() for text in found.texts] == [["A"], ["B", "b"]][::order]


@pytest.mark.parametrize(
    "line", ['{"text": "cut', '{"id": 2}', "17", '{"text": {"a": 1}}', "[" * 100_000], ids=len
)
def test_a_broken_line_is_named_and_costs_no_other(line, save):
    path = save("a.jsonl", f'{{"text": "one"}}\n{line}\n{{"text": "three"}}\n')
    with pytest.raises(InputError, match=r"a\.jsonl, line 2: "):
        read(path)
    assert read(path, skip_bad=True).texts == ["one", "three"]


def test_a_line_is_numbered_from_the_start_of_the_file(save, small_parts):
    with pytest.raises(InputError, match="line 9001: not valid JSON"):
        read(save("a.jsonl", '{"text": "one two"}\n' * 9000 + "oops\n"))


def test_an_array_without_its_end_is_cut_off(save):
    with pytest.raises(InputError, match="cut off"):
        read(save("a.json", '[{"text": "one"}, {"text": "two"}'))


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.txt", "a"])
@pytest.mark.parametrize(
    "form", ['[{"text": "a"},\n{"text": "b"}]', '{"text": "a"}\n{"text": "b"}']
)
def test_the_content_counts_for_more_than_the_suffix(name, form, save):
    assert read(save(name, form)).texts == ["a", "b"]


@pytest.mark.parametrize(
    "content",
    [
        '{"text": ["one", "two"], "id": [1, 2]}',
        '{"text": {"0": "one", "1": "two"}}',
        '{"version": 1, "data": [{"text": "one"}, {"text": "two"}]}\n',
    ],
)
def test_documents_inside_one_object_are_never_one_document(content, save):
    with pytest.raises(InputError, match="one object with the documents inside it"):
        read(save("a.json", content))


def test_a_file_may_be_one_record_with_its_paragraphs_in_a_list(save):
    assert read(save("a.json", '{"id": 1, "text": ["one", "two"]}')).texts == ["one\ntwo"]


def test_a_text_nested_too_deeply_is_a_broken_record(save):
    path = save("a.jsonl", '{"text": "one"}\n{"text": ' + "[" * 1500 + "]" * 1500 + "}\n")
    found = read(path, skip_bad=True)
    assert (found.texts, len(found.skipped)) == (["one"], 1)
