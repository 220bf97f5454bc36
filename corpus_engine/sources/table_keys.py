"""The keys under which tables, records and services keep counts: one for equivalent queries.

A query's key equals its `equivalence_key`, but is quick where a few terms come back in many
queries. A record also keeps some counts under names that are no queries.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from corpus_engine.analysis import DEFAULT_RULE, TokenRule
from corpus_engine.protocols import Note, NoteKind
from corpus_engine.query import QueryLike, Term, equivalence_key

PLAIN_WORDS = re.compile("[a-z0-9]+(?: [a-z0-9]+)*")
"""Text that every token rule leaves as it is."""
_PLAIN = "[a-z0-9]++(?:_[a-z0-9]++)*+"
_AND_OF_WORDS = re.compile(rf"{_PLAIN}(?: AND {_PLAIN})*+")
_PLAIN_OPERAND = re.compile(rf"{_PLAIN}|\({_PLAIN}(?: OR {_PLAIN})++\)")
_NAME = re.compile(r"under:[0-9a-f]{12}-|where .+ is .+: ")


def table_key(query: QueryLike, rule: TokenRule = DEFAULT_RULE) -> str:
    """Return the key of any query."""
    if isinstance(query, str) and not rule.pretokenized:
        operands = query.split(" AND ")
        if _AND_OF_WORDS.fullmatch(query):
            return " AND ".join(sorted(set(operands)))
        if all(map(_PLAIN_OPERAND.fullmatch, operands)):
            terms = (frozenset(operand.strip("()").split(" OR ")) for operand in operands)
            return _joint_key([term_key(term, rule) for term in terms])
    elif type(query) is tuple and len(query) == 1 and type(query[0]) is str:
        return term_key(query[0], rule)
    elif type(query) is tuple and len(query) == 2 and type(query[0]) is type(query[1]) is str:
        a, b = term_key(query[0], rule), term_key(query[1], rule)
        return f"{a} AND {b}" if a < b else f"{b} AND {a}" if b < a else a
    elif isinstance(query, tuple) and query and all(isinstance(t, str | frozenset) for t in query):
        return _joint_key([term_key(term, rule) for term in query])
    return equivalence_key(query, rule)


@lru_cache(maxsize=1 << 18)
def term_key(term: Term, rule: TokenRule = DEFAULT_RULE) -> str:
    """Return the key of one literal term."""
    if isinstance(term, str) and not rule.pretokenized and PLAIN_WORDS.fullmatch(term):
        return term.replace(" ", "_")
    return equivalence_key((term,), rule)


def joint_keys(
    rows: Iterable[Term], columns: Iterable[Term], rule: TokenRule
) -> Iterator[list[str]]:
    """Yield the keys of a matrix of joint counts, a row at a time."""
    others = [(key := term_key(term, rule), as_operand(key)) for term in columns]
    for key in (term_key(term, rule) for term in rows):
        before, after = f"{as_operand(key)} AND ", f" AND {as_operand(key)}"
        yield [
            before + operand if key < other else operand + after if key > other else key
            for other, operand in others
        ]


def group_keys(
    queries: Iterable[QueryLike], field: str, values: Sequence[object], rule: TokenRule
) -> list[str]:
    """Return the name of each query's count for each value of a field, query by query."""
    keys = (table_key(query, rule) for query in queries)
    names = (f"where {field} is {value!a}: {key}" for key in keys for value in values)
    return [name.replace('"', "'") for name in names]


def is_name(key: str) -> bool:
    """Return whether a key is no query, but names a concept's count or is one of `group_keys`."""
    return _NAME.match(key) is not None


def as_operand(key: str) -> str:
    """Return a term's key as it stands in the key of a joint count."""
    return f"({key})" if " OR " in key else key


def smallest_count(key: str, rows: Sequence[tuple[str, int]]) -> tuple[int, Note | None]:
    """Return the smallest count of equivalent queries, and a note if their counts differ."""
    if len(rows) == 1:
        return rows[0][1], None
    low, high = min(hits for _, hits in rows), max(hits for _, hits in rows)
    text = f"equivalent queries for {key} conflict ({low:,} to {high:,}); took the smallest"
    return low, Note(NoteKind.CONFLICT, text) if low < high else None


def _joint_key(keys: list[str]) -> str:
    """Return the key of the AND of terms, given the terms' keys."""
    distinct = sorted(set(keys))
    return distinct[0] if len(distinct) == 1 else " AND ".join(map(as_operand, distinct))
