"""Word sense disambiguation."""

from measures.tasks.disambiguation.documents import Words, tagged_word
from measures.tasks.disambiguation.knowledge import Knowledge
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
