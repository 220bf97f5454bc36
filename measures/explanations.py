"""The working of a score: its steps, their layout, and its formula written out.

A formula is written out by running it on text, so an explanation cannot drift from the value.
"""

import math
from collections.abc import Callable, Mapping
from html import escape
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from measures.formulas import Formula
from measures.results import Table, readable

# How tightly an expression binds, from the loosest.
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


class Step(NamedTuple):
    """One line of an explanation."""

    kind: str
    """Such as `subsumer`, `path`, `count` or `formula`."""
    text: str
    value: float | None = None
    query: str = ""
    """For a count, the query that gives it, unless that is too long to write down."""

    def line(self) -> str:
        """Return the text, followed by the value if there is one."""
        if self.value is None:
            return self.text
        if self.kind == "count" and math.isnan(self.value):
            return f"{self.text} is missing"
        shown = f"{self.value:,}" if type(self.value) is int else format_number(self.value)
        return f"{self.text} = {shown}"


class Explanations(Table):
    """The rows of `score`, each with its `steps` as dicts, and with those as one line."""

    def to_text(self) -> str:
        """Return each score as a heading, with its steps indented below."""
        lines = []
        for row in self:
            value = format_number(row["value"])
            lines.append(f"{row['measure']}({row['a']}, {row['b']}) = {value}")
            steps = [Step(**step) for step in row["steps"]]
            if row["note"]:
                steps.append(Step("note", row["note"]))
            lines += [*(f"  {step.kind:<9} {step.line()}" for step in steps), ""]
        return "\n".join(map(readable, lines))

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.to_text())}</pre>"


class _Text(NDArrayOperatorsMixin):
    """Stands in for an array, and turns each operation on it into text."""

    def __init__(self, text: str, binding: int = _ATOM) -> None:
        self.text, self.binding = text, binding

    def __bool__(self) -> bool:
        raise TypeError("a branch on a value cannot be written out")

    def __array_function__(self, function: Callable[..., Any], *call: Any) -> "_Text":
        _, inputs, keywords = call
        return _function_call(function.__name__, [*map(_as_text, (*inputs, *keywords.values()))])

    def bracketed(self, binding: int) -> str:
        """Return the text, in brackets if it binds less tightly than the operator around it."""
        return self.text if self.binding >= binding else f"({self.text})"

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any) -> "_Text":
        name, parts = ufunc.__name__, [*map(_as_text, inputs)]
        if name == "negative":
            return _Text(f"−{parts[0].bracketed(_PRODUCT)}", _PRODUCT)
        if name in _OPERATORS:
            sign, binding = _OPERATORS[name]
            return _Text(
                parts[0].bracketed(binding) + sign + parts[1].bracketed(binding + 1), binding
            )
        return _function_call(_FUNCTIONS.get(name, name), parts)


def _as_text(part: Any) -> _Text:
    """Return an operand as text, whether it is text already or a number."""
    return part if isinstance(part, _Text) else _Text(format_number(part))


def _function_call(name: str, parts: list[_Text]) -> _Text:
    """Return the text of a function call, such as `max(a, b)`."""
    return _Text(f"{name}({', '.join(part.text for part in parts)})")


def parameters(formula: Formula) -> list[str]:
    """Return what a formula must be given, leaving out constants such as a family's `k`."""
    taken = signature(formula).parameters.values()
    return [each.name for each in taken if each.default is each.empty or each.name == "total"]


def format_number(value: float) -> str:
    """Return a number as a formula shows it: whole, or to six figures, with a true minus sign."""
    text = f"{value + 0:.0f}" if float(value).is_integer() else f"{value:.6g}"
    return text.replace("-", "−")


def symbol(parameter: str) -> str:
    """Return a parameter as the papers write it: IC(a,L) for `ic_al`."""
    kind, _, letters = parameter.partition("_")
    if not letters:
        return "N" if kind == "total" else kind
    return f"{kind.replace('ic', 'IC')}({','.join(letters.replace('l', 'L'))})"


def _write_out(title: str, formula: Formula, values: Mapping[str, float] | None = None) -> str:
    """Return the formula in symbols, or with the given numbers in their place."""
    texts = {
        name: _Text(symbol(name) if values is None else format_number(values[name]))
        for name in parameters(formula)
    }
    try:
        return _as_text(formula(**texts)).text
    except (TypeError, AttributeError, ValueError):  # A user's formula may be more than arithmetic.
        return _function_call(title, [*texts.values()]).text


def formula_step(name: str, formula: Formula, values: Mapping[str, float], result: float) -> Step:
    """Return the step that shows a formula in symbols, then in numbers, then its result."""
    stages = [_write_out(name, formula), _write_out(name, formula, values), format_number(result)]
    return Step("formula", " = ".join(dict.fromkeys([name, *stages])))


def ic_step(name: str, value: float) -> Step:
    """Return the step that turns a count into the information content `name`, such as `ic_a`."""
    return Step("ic", f"{symbol(name)} = log2(N / {symbol(name.replace('ic', 'h'))})", value)


def count_step(letters: str, counted: str, hits: float, query: str) -> Step:
    """Return the step that gives a count, such as h(a,b) for the letters `ab`."""
    text = f"{symbol(f'h_{letters}')}: {counted}"
    return Step("count", text, int(hits) if hits.is_integer() else hits, query)
