"""The one style of every plot: fit for a paper as it comes, and the same bytes on every run."""

import io
import logging
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corpus_engine.outputs import SIGNATURE, writing
from corpus_engine.paths import PathLike
from measures.results import readable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_SUFFIXES = (".png", ".svg", ".pdf")

# Okabe and Ito's palette, which colour-blind readers can tell apart. Markers do the same in grey.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
MARKERS = "osD^vP"
GREY = "#8a9199"
INK = "#1c2126"

_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # A term such as "$5 to $10" is not a formula.
    "text.color": INK,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.hashsalt": "hitcount",
}
_DPI = 300
_MOST_PIXELS = 6000
# The fonts that Linux, macOS and Windows have for the scripts that DejaVu Sans lacks.
_FALLBACK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Noto Sans JP", "Noto Sans KR"),
    *("WenQuanYi Zen Hei", "Droid Sans Fallback", "Noto Sans Thai", "Noto Sans Devanagari"),
    *("Noto Sans Bengali", "Noto Sans Tamil", "Arial Unicode MS", "Hiragino Sans GB"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
)
# A date would make two runs differ.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": SIGNATURE},
    "svg": {"Creator": SIGNATURE, "Date": None},
    "pdf": {"Creator": SIGNATURE, "CreationDate": None},
}
_CHARACTERS_PER_INCH = 11


@contextmanager
def drawing(
    path: PathLike,
    width: float,
    height: float,
    *,
    force: bool = False,
    inputs: Iterable[PathLike] = (),
) -> Iterator["Figure"]:
    """Yield a figure of that many inches, and save it as PNG, SVG or PDF if the block succeeds."""
    kind = Path(path).suffix[1:].lower()
    with (
        writing(path, force=force, inputs=inputs, suffixes=PLOT_SUFFIXES) as scratch,
        new_figure(width, height) as figure,
    ):
        yield figure
        _warn_of_missing_glyphs(figure)
        dpi = min(_DPI, _MOST_PIXELS / max(width, height))
        figure.savefig(scratch, format=kind, dpi=dpi, metadata=_METADATA[kind])


@contextmanager
def new_figure(width: float, height: float) -> Iterator["Figure"]:
    """Yield a figure of that many inches in our style, which holds until the block ends."""
    from matplotlib import rcsetup, style
    from matplotlib.figure import Figure

    own = {"font.family": _fonts(), "axes.prop_cycle": rcsetup.cycler(color=COLOURS)}
    # Starting from the defaults keeps out a user's matplotlibrc, which may send text through TeX.
    with style.context(["default", _STYLE | own]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield Figure((width, height), layout="constrained")


def inline_svg(figure: "Figure") -> str:
    """Return an `<svg>` element for a page, with real text. Call it inside `new_figure`'s block."""
    from matplotlib import rc_context

    out = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(out, format="svg", dpi=200, metadata=no_metadata, transparent=True)
    return out.getvalue()[out.getvalue().index("<svg") :]


def label(text: str, limit: int = 32) -> str:
    """Return a user's term or file name on one line, with its middle cut out if it is too long."""
    line = readable(text)
    half = (limit - 1) // 2
    return line if len(line) <= limit else f"{line[: limit - 1 - half]}…{line[-half:]}"


def wrapped(text: str, inches: float) -> str:
    """Return a title broken into lines that fit a panel so wide. Its own line breaks are kept."""
    lines = [readable(line) for line in text.split("\n")]
    width = int(inches * _CHARACTERS_PER_INCH)
    # Chinese, Japanese and Korean characters are twice as wide as Latin ones.
    return "\n".join(
        textwrap.fill(line, width // 2 if max(line, default="") >= "\u2e80" else width)
        for line in lines
    )


def _fonts() -> list[str]:
    """Return the installed font families, in the order in which a character is looked for."""
    from matplotlib.font_manager import fontManager

    installed = set(fontManager.get_font_names())
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed)]


def _warn_of_missing_glyphs(figure: "Figure") -> None:
    """Warn of characters in the figure that no installed font can draw."""
    from matplotlib.font_manager import FontProperties, findfont, get_font
    from matplotlib.text import Text

    missing = {char for text in figure.findobj(Text) for char in text.get_text()} - {"\n"}
    for family in _fonts():
        if missing:
            font = get_font(findfont(FontProperties(family=[family])))
            missing = {char for char in missing if not font.get_char_index(ord(char))}
    if missing:
        logging.getLogger("hitcount").warning(
            f"the plot shows boxes for {''.join(sorted(missing)[:10])}, which no font here has. "
            "Install the Noto Sans font for that script, then delete Matplotlib's cache folder."
        )
