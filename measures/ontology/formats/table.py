"""A taxonomy in a table: child and parent, by name or by id, or names with tree numbers."""

import re
from pathlib import Path

from corpus_engine.tabular import PAIR_NAMES, Sheet, read_sheet
from corpus_engine.tabular.cells import unquoted
from corpus_engine.tabular.sheet import is_gap
from measures.ontology.concepts import Entry, ParsedOntology, ReadOptions, entries_of_pairs
from measures.ontology.formats.mesh import nearest_above


def _with_endings(*names: str) -> list[str]:
    """Return each name, alone and as in `parent id` or `parent name`."""
    endings = ("", "label", "name", "term", "class", "id", "code", "category", "concept")
    return [f"{name} {ending}" for name in names for ending in endings]


_CHILD = _with_endings("child", "subclass", "hyponym", "narrower", "subcategory")
_MEMBER = _with_endings("term", "concept", "name", "class", "item", "product", "node", "example")
_PARENT = _with_endings("parent", "parents", "superclass", "hypernym", "broader", "is a")
_PARENT += _with_endings("subclass of", "supercategory", "category")
_ID = ("id", "code", "concept id", "term id", "class id", "category id", "node id")
_LABEL = ("name", "label", "preferred label", "term", "title", "heading")
_OTHER_NAMES = ("from", "to", "type", "tree number")
_NO_PARENT = ("", "0", "-1", "http://www.w3.org/2002/07/owl#Thing", "owl:Thing")
_TREE_NUMBER = re.compile(r"[A-Z]{0,3}\d+(?:\.\d+)*")


def read_table(path: Path, options: ReadOptions) -> ParsedOntology:
    """Read the taxonomy in a table.

    Its `columns` are the child, the parent and, if those two are ids, the child's name.
    """
    columns = options.columns
    names = [*_CHILD, *_MEMBER, *_PARENT, *_ID, *_LABEL, *PAIR_NAMES, *_OTHER_NAMES]
    sheet = read_sheet(path, names, columns, encoding=options.encoding)
    if not columns and (used := _tree_columns(sheet)):
        layout, entries = "names with tree numbers", _entries_by_tree_number(sheet, *used)
    else:
        roles = ["the child", "the parent", "the name"][: max(2, len(columns or ()))]
        used = sheet.pick(columns, *roles) if columns else _parent_columns(sheet)
        child, parent, *label = used
        parents = ["" if is_gap(cell) else unquoted(cell) for cell in sheet.texts(parent)]
        if label:
            layout = "id, parent and name"
            entries = _entries_by_id(sheet, sheet.terms(child), sheet.terms(label[0]), parents)
        else:
            layout = "child and parent"
            entries = _entries_by_name(sheet.terms(child), parents)
    return ParsedOntology(entries, {}, [f"read as {sheet.origin(layout, used).summary}"])


def _parent_columns(sheet: Sheet) -> list[int]:
    """Return the columns of the child and its parent, and of the child's name if those are ids."""
    parent, own, label = sheet.find(*_PARENT), sheet.find(*_ID, "child id"), sheet.find(*_LABEL)
    if sheet.width == 3 and not sheet.header:
        own, label, parent = (0, 1, 2) if _refers_to(sheet, 2, 0) else (0, 2, 1)
        own = None if sheet.is_numeric(label) or len({*sheet.columns[label]}) == 1 else own
    if (
        parent is not None
        and own is not None
        and label is not None
        and _refers_to(sheet, parent, own)
    ):
        return [own, parent, label]
    child = sheet.find(*_CHILD, *_MEMBER, *_LABEL)
    if sheet.width == 2 and parent is not None:
        return [1 - parent, parent]
    if sheet.width == 2 and (lower := sheet.find(*_CHILD)) is not None:
        return [lower, 1 - lower]
    if sheet.header and parent is not None and child is not None and sheet.shape[parent] != "n":
        return [child, parent]
    # With no names to go by, the second column must look like parents: they repeat.
    if sheet.width == 2 or (not sheet.header and re.fullmatch("tt[nce]+", sheet.shape)):
        children, parents = (len(set(column)) for column in sheet.columns[:2])
        has_ids = len(sheet) > 1 and sheet.shape[:2].count("t") == 1
        if parents < children or (parents == children and not (sheet.header or has_ids)):
            return [0, 1]
    raise sheet.unclear(
        "which column is the child and which the parent",
        "Give each row a child and its parent, and head those columns child and parent. "
        "With ids, head them id, name and parent.",
    )


def _refers_to(sheet: Sheet, parent: int, own: int) -> bool:
    """Return whether any cell of the column `parent` is an id in the column `own`."""
    return not set(sheet.columns[own]).isdisjoint(map(_without_point_zero, sheet.columns[parent]))


def _without_point_zero(cell: str) -> str:
    """Return an id such as 7, which pandas writes as 7.0 in a column that has gaps."""
    return re.sub(r"^(\d+)\.0$", r"\1", cell)


def _entries_by_name(children: list[str], parents: list[str]) -> list[Entry]:
    """Return an entry for each name. A cell may list several parents, with `|` between them."""
    known = set(children)
    return entries_of_pairs(
        (child, parent)
        for child, cell in zip(children, parents, strict=True)
        for parent in ([cell] if cell in known else cell.split("|"))
    )


def _entries_by_id(
    sheet: Sheet, ids: list[str], labels: list[str], parents: list[str]
) -> list[Entry]:
    """Return an entry for each id, with the names and the parents in all of its rows.

    A cell may list several parents, and each must have a row.
    """
    above: dict[str, list[str]] = {id: [] for id in ids}
    names: dict[str, dict[str, None]] = {id: {} for id in ids}
    for row, (id, cell) in enumerate(zip(ids, parents, strict=True)):
        names[id][labels[row]] = None
        listed = [cell] if cell in above else re.split(r"\s*[|;,]\s*", _without_point_zero(cell))
        for parent in listed:
            if parent in above:
                above[id].append(parent)
            elif parent not in _NO_PARENT:
                raise sheet.fault(row, f'no row has the id "{parent}". Add it, or empty this cell.')
    return [Entry(id, [*names[id]], above[id]) for id in above]


def _tree_columns(sheet: Sheet) -> list[int] | None:
    """Return the columns of names and of numbers such as `A01.236`, if there are such."""
    if sheet.width < 2 or sheet.find(*_PARENT) is not None:
        return None
    numbered = [
        at
        for at, cells in enumerate(sheet.columns)
        if all(map(_TREE_NUMBER.fullmatch, filter(None, cells)))
    ]
    for at in numbered:
        cells = sheet.columns[at]
        if all(cells) and "." in "".join(cells):
            label = sheet.find(*_LABEL) if sheet.width > 2 else 1 - at
            # Two columns of such numbers are a child and its parent.
            if label is not None and label not in numbered:
                return [label, at]
    return None


def _entries_by_tree_number(sheet: Sheet, label: int, number: int) -> list[Entry]:
    """Return an entry for each name, below the nearest names above its tree numbers."""
    rows = list(zip(sheet.terms(number), sheet.terms(label), strict=True))
    names = dict(rows)
    return entries_of_pairs((name, nearest_above(own, names)) for own, name in rows)
