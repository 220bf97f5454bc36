"""Word sense disambiguation.

`documents` reads the input, `evidence` and `paper` are the two methods, and `ranking` runs one.
"""

from measures.tasks.disambiguation.ranking import disambiguate, disambiguate_file

__all__ = ["disambiguate", "disambiguate_file"]
