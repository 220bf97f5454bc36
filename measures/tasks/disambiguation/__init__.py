"""Word sense disambiguation.

`documents` reads the input, `evidence` and `paper` are the two methods, and `ranking` runs one.
"""

from measures.tasks.disambiguation.documents import Knowledge, Words, tagged_word
from measures.tasks.disambiguation.ranking import (
    METHODS,
    Mark,
    disambiguate,
    disambiguate_file,
    in_default_unit,
    mark_answer,
    mean_mark,
    open_knowledge,
    rank_senses,
    right_senses,
)

__all__ = [
    "METHODS",
    "Knowledge",
    "Mark",
    "Words",
    "disambiguate",
    "disambiguate_file",
    "in_default_unit",
    "mark_answer",
    "mean_mark",
    "open_knowledge",
    "rank_senses",
    "right_senses",
    "tagged_word",
]
