"""The errors that are the user's to fix. Each says what is wrong, where, and what to do.

A message names an option as a Python keyword in backticks, such as `text_column=2`. The command
line prints that as `--text-column 2`.
"""

from numbers import Integral


class HitcountError(Exception):
    """The command line prints these as one line, with no traceback."""


class InputError(HitcountError, ValueError):
    """A file, a record or an option cannot be used as it is."""


class QueryError(InputError):
    """A query is malformed, or its source cannot express it."""


class SourceError(HitcountError):
    """An index, a table or a service cannot be built, opened or asked."""


class MissingCount(SourceError, LookupError):
    """The source has no count for a query, which is not the same as a count of 0."""


def check_integer(
    option: str, value: object, least: int = 0, most: int | None = None, *, remedy: str = ""
) -> None:
    """Raise `InputError` unless an option's value is a whole number from `least` to `most`.

    `remedy` is the sentence for one that is out of range, in place of the bare bounds.
    """
    if not isinstance(value, Integral):
        raise InputError(f"`{option}` cannot be {value!r}. Use a whole number.")
    if int(value) < least or (most is not None and int(value) > most):
        bounds = f"{least} or more" if least else "a number that is not negative"
        bounds = bounds if most is None else f"{least} to {most:,}"
        raise InputError(f"`{option}` cannot be {value}. {remedy or f'Use {bounds}.'}")
