"""Wikitext as the words that a reader sees, in any language.

The passes are MediaWiki's own, in its order: comments and extension tags, templates and links,
tables, and then what is left in a line. Each is linear, whatever is left unclosed.

A dump does not hold the code that most templates run, so none is run. Those that carry running
text are listed here. Any other is an infobox, a citation, a notice or the like, and shows nothing.
"""

import html
import re
from collections.abc import Callable
from typing import NamedTuple

Arguments = dict[str, str]
"""By name. Those without one are "1", "2" and so on."""
Renderer = Callable[[Arguments], str]

_RANGE_WORDS = {"to", "and", "or", "by", "x", "×", "-", "–", "+/-", "±", "to(-)", "and(-)"}
_MONTH_NAMES = (
    "January February March April May June July August September October November December"
)
_MONTHS = {str(number): name for number, name in enumerate(_MONTH_NAMES.split(), 1)}


def _unnamed_values(arguments: Arguments) -> list[str]:
    """Return the values of a template's positional arguments, in order."""
    return [value.strip() for name, value in arguments.items() if name.isdecimal()]


def _show_first(*names: str) -> Renderer:
    """Return a renderer that shows the first of these arguments that has a value."""
    return lambda arguments: next(filter(None, map(arguments.get, names)), "")


def _show_all(between: str) -> Renderer:
    """Return a renderer that shows all the unnamed arguments."""
    return lambda arguments: between.join(filter(None, _unnamed_values(arguments)))


def _text_or_last(arguments: Arguments) -> str:
    """Return the `text` argument, or else the last unnamed one."""
    return arguments.get("text") or "".join(_unnamed_values(arguments)[-1:])


def _show_fixed(text: str) -> Renderer:
    """Return a renderer that always shows this text."""
    return lambda arguments: text


def _on_own_lines(render: Renderer) -> Renderer:
    """Return a renderer that puts line breaks around what `render` shows."""
    return lambda arguments: f"\n{render(arguments)}\n"


def _quantity_text(arguments: Arguments) -> str:
    """Return the numbers and units that the author gave, and not what they convert to."""
    values = _unnamed_values(arguments)
    end = 1
    while end + 1 < len(values) and values[end] in _RANGE_WORDS:
        end += 2
    # As in 6|ft|2|in|m, where a last number would be the precision.
    while end + 2 < len(values) and values[end + 1].replace(".", "").isdecimal():
        end += 2
    return " ".join(values[: end + 1])


def _date_text(arguments: Arguments) -> str:
    """Return a date given as year, month and day, written out as in `12 February 1809`."""
    year, month, day = (arguments.get(name, "").strip() for name in "123")
    return " ".join(filter(None, [day, _MONTHS.get(month.lstrip("0"), month), year]))


def _written_date_text(arguments: Arguments) -> str:
    """Return a date that is given whole with a style after it, or in pieces as in French."""
    pieces = _unnamed_values(arguments)[:3]
    return " ".join(pieces if pieces[2:] or not pieces or len(pieces[0]) < 3 else pieces[:1])


def _quotation_text(arguments: Arguments) -> str:
    """Return a quotation's text and its author, each on a line of its own."""
    text = _show_first("text", "quote", "quotetext", "1")(arguments)
    return f"\n{text}\n{_show_first('author', 'sign', '2')(arguments)}\n"


def _as_of_text(arguments: Arguments) -> str:
    """Return the text of `{{as of}}`, such as `As of 3 May 2020`."""
    return (
        arguments.get("alt")
        or f"{'as' if arguments.get('lc') else 'As'} of {_date_text(arguments)}"
    )


def _value_and_unit(arguments: Arguments) -> str:
    """Return the text of `{{val}}`: a number and its unit."""
    return f"{arguments.get('1', '')} {_show_first('u', 'ul')(arguments)}".strip()


def _without_language(arguments: Arguments) -> str:
    """Return the text of a template whose first argument, if it has two, is a language."""
    return "".join(_unnamed_values(arguments)[:2][-1:])


def _ship_name(
    prefix: str = "", name: str = "", number: str = "", display: str = "", *_: str
) -> str:
    """Return a ship's prefix and name, and its number unless a shorter display was chosen."""
    return f"{prefix} {name} ({number})" if number and display in ("", "3") else f"{prefix} {name}"


def _show_ship(prefix: str) -> Renderer:
    """Return a renderer for a ship template whose name is the prefix, such as `{{HMS}}`."""
    return lambda arguments: _ship_name(prefix, *_unnamed_values(arguments))


_SHIP_PREFIXES = "USS USNS USCGC HMS HMAS HMCS HMNZS HMT RMS RFA SS SMS MS MV INS"
_RENDERERS: dict[str, Renderer] = {
    "nowrap|nobr|nobreak|small|smaller|midsize|big|larger|large|huge|em|strong|b|i|u|nobold"
    "|noitalic|sc|smallcaps|small caps|sub|sup|var|mvar|math|code|mono|samp|kbd|abbr|tooltip"
    "|vanchor|visible anchor|angbr|vr|sic|not a typo|proper name|linktext|keypress|dfn|gloss"
    "|flag|flagu|flagcountry|formatnum|format price|nts|number table sorting|isbn|highlight"
    "|lc|uc|lcfirst|ucfirst|term|yes|no|nq|nastaliq|railgauge|track gauge": _show_first(
        "1", "text"
    ),
    "lang|langx|rtl-lang|script|color|colour|font color|sort|legend|wikt-lang": _show_first(
        "text", "2"
    ),
    "transl|transliteration|tlit|resize|font|w|wikt": _text_or_last,
    "ill|interlanguage link|interlanguage link multi|illm": _show_first("lt", "1"),
    "nihongo|nihongo2|nihongo3|lit|literally|music": _show_all(" "),
    "ipa": _without_language,
    "ship": lambda arguments: _ship_name(*_unnamed_values(arguments)),
    # The commonest in the German, French, Spanish, Italian, Russian and Asian Wikipedias.
    "zitat|citazione|cita|citation bloc|цитата": _quotation_text,
    "unité|nombre|число|esd": _show_all(" "),
    "langue|lang2|idioma": _text_or_last,
    "citation": _show_first("1"),
    "lien": _show_first("texte", "fr", "1"),
    "нп|нп1|нп2|нп3|нп4|нп5|не переведено": _show_first("текст", "2", "надо", "1"),
    "仮リンク|読み仮名|link-en|le": _show_first("label", "1"),
    "ударение": _show_fixed(""),
    "sortname|bibleref|bibleverse": lambda arguments: " ".join(_unnamed_values(arguments)[:2]),
    "chem|chem2": _show_all(""),
    "frac|sfrac|fraction": lambda arguments: f" {_show_all('/')(arguments)}",
    "hlist|flatlist|flat list|plainlist|plain list|ubl|unbulleted list|bulleted list|ordered list"
    "|collapsible list": _on_own_lines(_show_all("\n")),
    "center|centre|indent|block indent|defn": _on_own_lines(_show_first("text", "1")),
    "columns-list|columns list|collist": _on_own_lines(_text_or_last),
    "rquote": _on_own_lines(_show_first("text", "2")),
    "div col": _on_own_lines(_show_first("content")),
    "quote|blockquote|bquote|cquote|quotation|quote box|quote frame|pull quote|poem quote"
    "|poemquote|epigraph": _quotation_text,
    "convert|cvt": _quantity_text,
    "val": _value_and_unit,
    "as of|asof": _as_of_text,
    "birth date|death date|birth date and age|death date and age|start date|end date"
    "|dts": _date_text,
    "date|date-": _written_date_text,
    "oldstyledate": _show_first("1"),
    "circa|c.": lambda arguments: f"c. {arguments.get('1', '')}",
    "us$|usd": lambda arguments: f"US${arguments.get('1', '')}",
    "'": _show_fixed("&#39;"),
    "'s": _show_fixed("&#39;s"),
    "=": _show_fixed("&#61;"),
    "!": _show_fixed("|"),
    "okina": _show_fixed("ʻ"),
    "shy": _show_fixed(""),
    "ndash|snd|spnd|spaced ndash": _show_fixed(" – "),
    "mdash|mdashb": _show_fixed("—"),
}
_TEMPLATES = {name: render for names, render in _RENDERERS.items() for name in names.split("|")}
_TEMPLATES |= {prefix.lower(): _show_ship(prefix) for prefix in _SHIP_PREFIXES.split()}
_IN_A_LANGUAGE = re.compile(r"(?:lang|ipa)-[a-z-]+|script/\w+")


def _template_text(parts: list[list[str]]) -> str:
    """Return what a template shows, given its name and its arguments.

    Each of `parts` starts with its own text, before anything that is nested in it.
    """
    name, colon, first = "".join(parts[0]).strip().removeprefix("Template:").partition(":")
    # The German Wikipedia writes a word in another language as {{enS|word}}.
    is_foreign = re.fullmatch(r"[a-z]{2,3}S", name.strip())
    name = name.strip().replace("_", " ").casefold()
    render = _TEMPLATES.get("nowrap" if is_foreign or _IN_A_LANGUAGE.fullmatch(name) else name)
    if render is None:
        return " "
    arguments: Arguments = {}
    position = 0
    for own, *nested in [[first], *parts[1:]] if colon else parts[1:]:
        key, equals, value = own.partition("=")
        if equals:
            arguments[key.strip()] = "".join([value, *nested]).strip()
        else:
            position += 1
            arguments[str(position)] = "".join([own, *nested])
    return render(arguments)


_MAX_DEPTH = 40

_HIDDEN_TAGS = (
    "ref|references|math|chem|ce|score|timeline|graph|hiero|imagemap|includeonly|templatedata"
    "|templatestyles|mapframe|maplink|inputbox|categorytree|indicator|section|style|script"
    "|languages|dynamicpagelist|pages|pagelist|charinsert|img"
)
_VERBATIM = ("nowiki", "pre", "source", "syntaxhighlight")
_EXTENSION = re.compile(
    rf"<(?:!--|(?i:({_HIDDEN_TAGS}|gallery|{'|'.join(_VERBATIM)}))(?:[\s/][^<>]*)?>)"
)
_AS_ENTITIES = {ord(mark): f"&#{ord(mark)};" for mark in "<>[]{}|'=*_!:"}

_NESTING = re.compile(r"(\{\{|\}\}|\[\[|\]\]|\|)")
_OTHER_LANGUAGE = re.compile(r"(?!doi|mw|rfc|voy|wmf)(?:[a-z]{2,3}(?:-[a-z]+){0,2}|simple)")
_MEDIA_FILE = re.compile(
    r"(?i).*\.(?:jpe?g|png|gif|svg|tiff?|webp|og[gav]|webm|mp3|wav|pdf|djvu)\s*"
)

_TABLE_LINE = re.compile(r"\n[ \t:]*(\{\||\|[-}+]?|!)(.*)")
_ATTRIBUTE = r"""(?:[a-z-]+|[A-Z]{4,}) *= *(?:"[^"]*"|'[^']*'|[^\s"']+(?!\S))"""
_ONLY_ATTRIBUTES = re.compile(rf"\s*(?:{_ATTRIBUTE}\s*)+")
_WITHIN_A_WORD = (
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|ins|kbd|mark|noinclude|nowiki"
    "|onlyinclude|q|ruby|s|samp|small|span|strike|strong|sub|sup|time|translate|tt|tvar|u|var|wbr"
)
_BETWEEN_WORDS = (
    "blockquote|br|caption|center|dd|div|dl|dt|h[1-6]|hr|li|ol|p|poem|rb|rp|rt|table|tbody|td|th"
    f"|thead|tr|ul|gallery|{_HIDDEN_TAGS}|{'|'.join(_VERBATIM)}"
)
_INLINE_TAG = re.compile(rf"</?(?i:{_WITHIN_A_WORD})(?:[\s/][^<>]*)?>")
_BLOCK_TAG = re.compile(rf"</?(?i:{_BETWEEN_WORDS})(?:[\s/][^<>]*)?>")
_SWITCH = re.compile(r"__[^\W_]\w{1,40}__")
# Chinese and Serbian wikis give a word for each script, as in -{zh-hans:…;zh-hant:…}-.
_IN_SEVERAL_SCRIPTS = {"zh", "gan", "wuu", "sr", "sh", "kk", "ku", "tg", "uz", "crh", "iu", "shi"}
_SCRIPT_VARIANTS = re.compile(r"-\{(?:([A-Z;-]*)\|)?([^{}]*)\}-")
_FIRST_VARIANT = re.compile(r"(?:[^:;]*=>)?\s*[a-z]{2,3}(?:-[A-Za-z]+)+\s*:([^;]*)")
_LAST_PASSES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        # An external link shows its label.
        (r"\[(?i:(?:https?:|ftps?:|irc:)?//|mailto:)[^\s\[\]]*(?:\s([^\[\]\n]*))?\]", r" \1"),
        # Two to five apostrophes make italics or bold, apart from the one before a possessive s.
        (r"''(?<!''')([^'\n]*\w)'''(?=s\b)", r"\1'"),
        (r"''(?:'''|'(?!'))?", ""),
        # The marks of lists, rules and headings, and then runs of empty lines.
        (r"\n(?:[*#:;=]+ *|----+)", "\n"),
        (r"=(?<!==)=+[ \t]*\n", "\n"),
        (r"\n\s*\n\s*", "\n\n"),
    ]
]


class WikiLanguage(NamedTuple):
    """The words that are markup in one language's wikitext."""

    files: frozenset[str]
    """The folded prefixes of links that show a picture."""
    categories: frozenset[str]
    picture_option: re.Pattern[str]
    """An argument of a picture that is not its caption."""
    has_script_variants: bool


def wiki_language(
    code: str | None = None, file: str = "File", category: str = "Category"
) -> WikiLanguage:
    """Return a language's markup. A dump lists its namespaces' names, but not their aliases."""
    from mwconstants.constants.c_media import DEF_OPTION_TAGS, IMG_OPTION_ALIASES
    from mwconstants.constants.c_namespaces import NAMESPACE_ALIASES

    names = {"File": {"File", "Image", file}, "Category": {"Category", category}}
    for name, about in NAMESPACE_ALIASES.get(code, {}).items():
        names.get(about.get("canonical", name), set()).update([name, *about.get("aliases", ())])

    def any_of(kind: str) -> str:
        """Return a pattern for this language's picture options of one kind."""
        words = [*DEF_OPTION_TAGS[kind], *IMG_OPTION_ALIASES.get(code, {}).get(kind, ())]
        return f"(?:{'|'.join(map(re.escape, words))})"

    return WikiLanguage(
        frozenset(map(_namespace_key, names["File"])),
        frozenset(map(_namespace_key, names["Category"])),
        re.compile(
            rf"(?is)|{any_of('keywords')}|(?:{any_of('params')}|thumbtime|start|end) *=.*"
            rf"|{any_of('startswith')} *[\d.,]+|[\dx]+ *{any_of('endswith')}+|upright[\d.]+"
        ),
        code in _IN_SEVERAL_SCRIPTS,
    )


def _namespace_key(name: str) -> str:
    """Return a link's prefix as it is compared: folded, and without marks of direction."""
    return name.replace("_", " ").replace("İ", "i").strip(" \t\n\u200e\u200f").casefold()


def without_tags(text: str) -> str:
    """Return text without HTML and wiki tags, and without the content of those that show none."""
    shown = _without_extensions(text, lambda name, code: f" {code} " if name in _VERBATIM else " ")
    return _without_html(shown)


def _without_html(text: str) -> str:
    """Return text without HTML tags. One that separates words leaves a line break."""
    return _BLOCK_TAG.sub("\n", _INLINE_TAG.sub("", text))


def visible_text(source: str, language: WikiLanguage) -> str:
    """Return the text that a reader sees of a page's wikitext."""
    text = _without_extensions(source, _extension_text)
    if language.has_script_variants:
        text = _SCRIPT_VARIANTS.sub(_first_variant, text)
    text = _expand_templates_and_links(text, language)
    text = _without_html(_TABLE_LINE.sub(_table_line_text, f"\n{text}\n"))
    # A switch such as __NOTOC__ is in capitals in every script that has them, unlike __init__.
    text = _SWITCH.sub(lambda word: "" if word[0] == word[0].upper() else word[0], text)
    for pattern, replacement in _LAST_PASSES:
        text = pattern.sub(replacement, text)
    # A browser would also take "&copy" without its semicolon, but MediaWiki does not.
    return re.sub(r"&#?\w{1,32};", lambda entity: html.unescape(entity[0]), text).strip()


def _first_variant(variants: re.Match[str]) -> str:
    """Return the word in the first script listed. The flags H, T and - only set rules."""
    flags, content = variants.groups("")
    first = _FIRST_VARIANT.match(content)
    return "" if set(flags) & set("HT-") else first[1] if first else content


def _without_extensions(source: str, show: Callable[[str, str], str]) -> str:
    """Drop comments and extension tags such as `<ref>`, keeping `show(name, content)` of each."""
    kept, at, unclosed = [], 0, set()
    while tag := _EXTENSION.search(source, at):
        kept.append(source[at : tag.start()])
        name, at = (tag[1] or "").lower(), tag.end()
        if not name:
            end = source.find("-->", at)
            at = len(source) if end < 0 else end + len("-->")
        elif tag[0].endswith("/>") or name in unclosed:
            kept.append("" if name == "nowiki" else " ")
        elif closing := re.compile(rf"</(?i:{name})\s*>").search(source, at):
            kept.append(show(name, source[at : closing.start()]))
            at = closing.end()
        else:
            unclosed.add(name)
    return "".join([*kept, source[at:]])


def _extension_text(name: str, content: str) -> str:
    """Return what an extension tag shows: verbatim text, a gallery's captions, or else a space."""
    if name in _VERBATIM:
        text = content.translate(_AS_ENTITIES)
        return text if name == "nowiki" else f" {text} "
    if name == "gallery":
        pictures = _without_extensions(content, _extension_text).splitlines()
        return "".join(f"[[File:{line}]]" for line in pictures if "|" in line)
    return " "


class _Unclosed(NamedTuple):
    """A template or link that has not been closed yet."""

    mark: str
    arguments: list[list[str]]
    """Each starts with its own text, up to whatever is nested in it."""


def _expand_templates_and_links(source: str, language: WikiLanguage) -> str:
    """Replace each template and link with the text that it shows, innermost first."""
    pieces = iter(_NESTING.split(source))
    stack = [_Unclosed("", [[next(pieces)]])]
    for mark, text in zip(pieces, pieces, strict=True):
        top = stack[-1]
        if mark == "|" and top.mark:
            top.arguments.append([text])
            continue
        if mark in ("{{", "[[") and len(stack) <= _MAX_DEPTH:
            stack.append(_Unclosed(mark, [[text]]))
            continue
        if mark == "]]" and top.mark == "[[":
            mark = _link_text(list(map("".join, stack.pop().arguments)), language)
        elif mark == "}}" and any(opened.mark == "{{" for opened in reversed(stack)):
            while stack[-1].mark != "{{":
                _show_unclosed(stack)
            mark = _template_text(stack.pop().arguments)
        stack[-1].arguments[-1] += mark, text
    while len(stack) > 1:
        _show_unclosed(stack)
    return "".join(stack[0].arguments[0])


def _show_unclosed(stack: list[_Unclosed]) -> None:
    """Put back the innermost open link or template as it was typed, since it is never closed."""
    mark, arguments = stack.pop()
    stack[-1].arguments[-1] += mark, "|".join(map("".join, arguments))


def _link_text(arguments: list[str], language: WikiLanguage) -> str:
    """Return what a link shows: a label or target, a picture's caption, or nothing."""
    target, *labels = arguments
    prefix, colon, name = target.partition(":")
    if colon:
        folded = _namespace_key(prefix)
        is_option = [language.picture_option.fullmatch(label.strip()) for label in labels]
        # A wiki may have an alias of its own for `File`.
        if folded in language.files or (prefix and any(is_option) and _MEDIA_FILE.fullmatch(name)):
            captions = [
                label for label, option in zip(labels, is_option, strict=True) if not option
            ]
            return f" {captions[-1]} " if captions else " "
        if folded in language.categories or (not labels and _OTHER_LANGUAGE.fullmatch(prefix)):
            return ""
    return "&#124;".join(labels) or target.removeprefix(":")


def _table_line_text(line: re.Match[str]) -> str:
    """Return the cells in one line of a wiki table, each on its own line, without attributes."""
    mark, rest = line.groups()
    if mark in ("{|", "|-"):
        return "\n"
    cells = (rest.replace("!!", "||") if mark == "!" else rest).split("||")
    contents = (cell.split("|", 1)[-1] for cell in cells)
    return "".join(f"\n{cell.strip()}" for cell in contents if not _ONLY_ATTRIBUTES.fullmatch(cell))
