import numpy as np
import pytest

import measures
from corpus_engine import Index, InputError
from corpus_engine.errors import check_integer
from corpus_engine.search import search

INDEX = Index.from_texts(["dog cat horse", "dog bank river", "cat horse"])
CALLS = {
    "limit": lambda value: measures.neighbours("dog", "npmi", INDEX, limit=value),
    "min_hits": lambda value: measures.neighbours("dog", "npmi", INDEX, min_hits=value),
    "top": lambda value: measures.coherence([["dog", "cat"]], "npmi", INDEX, top=value),
    "clusters": lambda value: measures.matrix(["dog", "cat"], "npmi", INDEX, clusters=value),
    "offset": lambda value: search(INDEX, "dog", offset=value),
    "seed": lambda value: measures.evaluate("mc28", "wup", INDEX, seed=value),
    "misses": lambda value: measures.evaluate("mc28", "wup", INDEX, misses=value),
    "window": lambda value: measures.collocates("dog", source=INDEX, window=value),
}


@pytest.mark.parametrize("value", ["3", 1.5, float("nan"), -1])
@pytest.mark.parametrize("option", CALLS)
def test_an_option_that_counts_is_refused_by_name(option, value):
    with pytest.raises(InputError, match=f"`{option}` cannot be"):
        CALLS[option](value)


def test_both_bounds_are_allowed_and_nothing_past_them():
    check_integer("top", np.int64(2), 2, 5)
    check_integer("top", 5, 2, 5)
    for value in (1, 6):
        with pytest.raises(InputError, match="Use 2 to 5"):
            check_integer("top", value, 2, 5)
