"""Whether a source's counts obey logic, as those of web search engines often do not."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, permutations
from operator import itemgetter
from typing import NamedTuple

from corpus_engine import QueryError
from corpus_engine.analysis import TokenRule
from corpus_engine.protocols import Source
from corpus_engine.query import as_tree, equivalence_key, spell
from corpus_engine.query.tree import And
from measures.results import Row

JOINT_ABOVE_PART = "joint count above a part's"
DISAGREEMENT = "equivalent queries disagree"
_hits = itemgetter(1)
"""Gives the count of one of `Source.wordings`."""


class _Wording(NamedTuple):
    """A query as it was typed, and its count."""

    typed: str
    hits: int


def find_faults(
    name: str, source: Source, terms: Iterable[str] = (), pairs: Iterable[Sequence[str]] = ()
) -> Iterator[Row]:
    """Yield each count that another contradicts, among these terms and pairs or a whole table."""
    held = source.wordings(_probes(terms, pairs, source.token_rule))
    lowest = {key: _Wording(*min(sorted(rows), key=_hits)) for key, rows in held.items() if rows}

    def fault(kind: str, query: str, found: _Wording, against: str, bound: _Wording) -> Row:
        return {
            "source": name,
            "fault": kind,
            "query": query,
            "hits": found.hits,
            "against": against,
            "against_hits": bound.hits,
            "typed": found.typed,
            "against_typed": bound.typed,
            "line": source.line_of(found.typed),
        }

    for key, least in sorted(lowest.items()):
        most = _Wording(*max(sorted(held[key]), key=_hits))
        if most.hits > least.hits:
            yield fault(DISAGREEMENT, most.typed, most, least.typed, least)
        parts = [part for part in _broader_keys(key, source.token_rule) if part in lowest]
        rarest = min(parts, key=lambda part: lowest[part].hits, default=key)
        if least.hits > lowest[rarest].hits:
            yield fault(JOINT_ABOVE_PART, key, least, rarest, lowest[rarest])


def count_faults(names: Iterable[str], faults: Sequence[Row]) -> Iterator[Row]:
    """Yield the number of faults of each kind in each source."""
    for name in names:
        kinds = [row["fault"] for row in faults if row["source"] == name]
        yield {
            "source": name,
            "joint_above_part": kinds.count(JOINT_ABOVE_PART),
            "equivalents_disagree": kinds.count(DISAGREEMENT),
        }


def _probes(terms: Iterable[str], pairs: Iterable[Sequence[str]], rule: TokenRule) -> list[str]:
    """Return queries for each term alone and with itself, and for each pair in both orders."""
    typed = [_as_typed(term, rule) for term in terms]
    alone = (query for text in typed for query in (text, f"{text} AND {text}"))
    typed_pairs = ([_as_typed(term, rule) for term in pair] for pair in pairs)
    together = (" AND ".join(order) for pair in typed_pairs for order in permutations(pair))
    return list(dict.fromkeys([*alone, *together]))


def _as_typed(term: str, rule: TokenRule) -> str:
    """Return a query for a literal term, in the user's own spelling if that is not syntax."""
    spelling = spell((term,), rule)
    with suppress(QueryError):
        if term != spelling and spell(f'"{term}"', rule) == spelling:
            return f'"{term}"'
    return spelling


def _broader_keys(key: str, rule: TokenRule) -> list[str]:
    """Return keys that match at least as much: each operand of an AND, and all but each one."""
    if " AND " not in key:
        return []
    if key.count(" ") == 2:  # Most keys are of two terms, and need no parsing.
        return key.split(" AND ")
    query = as_tree(key, rule)
    parts = query.operands if isinstance(query, And) else ()
    rests = map(And, combinations(parts, len(parts) - 1)) if len(parts) > 2 else ()
    return [equivalence_key(each, rule) for each in (*parts, *rests)]
