import pytest

from corpus_engine import Index
from corpus_engine.search import search

ANIMALS = ["An elephant eats.", "The elegant elegant elegant cat", "A hot dog", "слон и кошка"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("elephnt", "elephant"),
        ("alephant eats", "elephant AND eats"),
        ("elefant", "elegant"),
        ("elepant", "elegant"),
        ("elephan", "elephant"),
        ('"hot dogg"', "hot_dog"),
        ("кошко", "кошка"),
        ("elephant cat", None),
        ("elephnt cat", None),
        ("zzzzzz", None),
        ("elephant", None),
        ("dog OR elephnt", "dog OR elephant"),
        ("cat or dog", "cat OR dog"),
        ("elegant and cat", "elegant AND cat"),
    ],
)
def test_a_spelling_is_suggested_only_when_it_would_find_something(build, typed, meant):
    results = search(build(ANIMALS), typed)
    assert results.suggestion == meant
    assert meant is None or results.query != meant


def test_the_rest_of_the_query_chooses_the_correction():
    texts = ["hot dog with mustard", "hot do", *["we do go"] * 5, *["solar system"] * 20, "a sytem"]
    index = Index.from_texts(texts)
    results = search(index, '"hot dgo" AND mustard')
    assert (results.suggestion, results.unknown) == ("hot_dog AND mustard", ("dgo",))
    assert search(index, '"solar sytem"').suggestion == "solar_system"
    assert search(index, '"sollar *" NEAR/3 systen').unknown == ("sollar", "systen")
    assert search(index, "mustard qqqqqq -zzzzzz")[4::2] == (None, ("qqqqqq",))
