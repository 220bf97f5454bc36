"""Compare sources: their frequencies or scores, their agreement with people, and their logic."""

from measures.evaluation.comparison.comparing import REPORT_SUFFIXES, Comparison, compare
from measures.evaluation.comparison.sources import is_score_table

__all__ = ["REPORT_SUFFIXES", "Comparison", "compare", "is_score_table"]
