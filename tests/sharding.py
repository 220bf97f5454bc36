"""Indexes of small corpora, cut up as a large corpus would be."""

from unittest.mock import patch

import numpy as np

from corpus_engine import Index
from corpus_engine.index import shard_writer, term_dictionary, tokenizer


def sharded(documents, shard_tokens=10**6, window=10**6, **options):
    with (
        patch.multiple(shard_writer, MOST_TOKENS=shard_tokens, STEP_BYTES=1),
        patch.object(tokenizer, "WINDOW", window),
        patch.object(term_dictionary, "MERGE_BYTES", 64),
    ):
        return Index.from_texts(documents, **options)


def plain(value):
    """An index's answer with lists for its arrays and tuples, so that `==` can compare it."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    return list(map(plain, value)) if isinstance(value, tuple | list) else value
