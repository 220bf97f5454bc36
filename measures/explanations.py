"""Writes a formula out by running it on text, so an explanation cannot drift from the value."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from measures.formulas import Formula

_COMPARISON, _SUM, _PRODUCT, _POWER, _ATOM = range(5)
_OPERATORS = {
    "add": (" + ", _SUM),
    "subtract": (" − ", _SUM),
    "multiply": (" · ", _PRODUCT),
    "divide": (" / ", _PRODUCT),
    "power": ("^", _POWER),
    "greater": (" > ", _COMPARISON),
    "greater_equal": (" ≥ ", _COMPARISON),
    "less": (" < ", _COMPARISON),
    "less_equal": (" ≤ ", _COMPARISON),
    "equal": (" == ", _COMPARISON),
}
_FUNCTIONS = {"maximum": "max", "minimum": "min", "log": "ln"}


class _Text(NDArrayOperatorsMixin):
    """Stands in for an array, and turns each operation on it into text."""

    def __init__(self, text: str, binding: int = _ATOM) -> None:
        self.text, self.binding = text, binding

    def __bool__(self) -> bool:
        raise TypeError("a branch on a value cannot be written out")

    def __array_function__(self, function: Callable[..., Any], *call: Any) -> "_Text":
        _, inputs, keywords = call
        return _call(function.__name__, [*map(_as_text, (*inputs, *keywords.values()))])

    def within(self, binding: int) -> str:
        """Return the text, in brackets if it binds less tightly than the operator around it."""
        return self.text if self.binding >= binding else f"({self.text})"

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any) -> "_Text":
        name, parts = ufunc.__name__, [*map(_as_text, inputs)]
        if name == "negative":
            return _Text(f"−{parts[0].within(_PRODUCT)}", _PRODUCT)
        if name in _OPERATORS:
            sign, binding = _OPERATORS[name]
            return _Text(parts[0].within(binding) + sign + parts[1].within(binding + 1), binding)
        return _call(_FUNCTIONS.get(name, name), parts)


def _as_text(part: Any) -> _Text:
    return part if isinstance(part, _Text) else _Text(number(part))


def _call(name: str, parts: list[_Text]) -> _Text:
    """Return the text of a function call, such as `max(a, b)`."""
    return _Text(f"{name}({', '.join(part.text for part in parts)})")


def parameters(formula: Formula) -> list[str]:
    """Return what a formula must be given, leaving out constants such as a family's `k`."""
    taken = signature(formula).parameters.values()
    return [each.name for each in taken if each.default is each.empty or each.name == "total"]


def number(value: float) -> str:
    """Return a number as a formula shows it: whole, or to six figures, with a true minus sign."""
    text = f"{value + 0:.0f}" if float(value).is_integer() else f"{value:.6g}"
    return text.replace("-", "−")


def symbol(parameter: str) -> str:
    """Return a parameter as the papers write it: IC(a,L) for `ic_al`."""
    kind, _, letters = parameter.partition("_")
    if not letters:
        return "N" if kind == "total" else kind
    return f"{kind.replace('ic', 'IC')}({','.join(letters.replace('l', 'L'))})"


def _written(title: str, formula: Formula, values: Mapping[str, float] | None = None) -> str:
    """Return the formula in symbols, or with the given numbers in their place."""
    texts = {
        name: _Text(symbol(name) if values is None else number(values[name]))
        for name in parameters(formula)
    }
    try:
        return _as_text(formula(**texts)).text
    except (TypeError, AttributeError, ValueError):  # A user's formula may be more than arithmetic.
        return _call(title, [*texts.values()]).text


def worked(name: str, formula: Formula, values: Mapping[str, float], result: float) -> str:
    """Return one line: the formula in symbols, then in numbers, then its result."""
    stages = [name, _written(name, formula), _written(name, formula, values), number(result)]
    return " = ".join(dict.fromkeys(stages))
