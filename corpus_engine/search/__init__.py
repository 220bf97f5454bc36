"""Ranked search with snippets and spelling suggestions, on our index or on a stock Whoosh one."""

from corpus_engine.search.ranking import Searchable
from corpus_engine.search.searcher import Hit, Results, highlight, search

__all__ = ["Hit", "Results", "Searchable", "highlight", "search"]
