"""What depends on a corpus's language: its code, recognising it, and Snowball's stems."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence

from corpus_engine.errors import InputError
from corpus_engine.index.open_index import OpenIndex

NOT_ENGLISH = "und"

Stemmer = Callable[[list[str]], list[str]]

_STEMMERS = {
    "ar": "arabic", "ca": "catalan", "da": "danish", "de": "german", "el": "greek",
    "en": "english", "eo": "esperanto", "es": "spanish", "et": "estonian", "eu": "basque",
    "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi", "hu": "hungarian",
    "hy": "armenian", "id": "indonesian", "it": "italian", "lt": "lithuanian", "nb": "norwegian",
    "ne": "nepali", "nl": "dutch", "no": "norwegian", "pt": "portuguese", "ro": "romanian",
    "ru": "russian", "sr": "serbian", "sv": "swedish", "ta": "tamil", "tr": "turkish",
    "yi": "yiddish",
}  # fmt: skip
# Frequent words that English text seldom has. Related languages share some, so the sum decides.
_FUNCTION_WORDS = {
    "ca": "de la el que els amb per les una va és dels",
    "cs": "se na je že ve ze byl jako pro jsou který také",
    "da": "og af er det til på med som ikke blev fra har",
    "de": "der die und das ist von nicht mit ein eine zu auf dem sich",
    "es": "de la el que en los las del una por con se es",
    "fi": "ja oli että ei hän myös sekä joka mutta ovat kun vuonna",
    "fr": "de la le les des et est une du dans que qui pour en",
    "hu": "az és hogy egy nem volt meg vagy csak pedig már szerint",
    "id": "yang dan di dari dengan ini untuk pada adalah tidak dalam itu",
    "it": "di il la che del della una è nel con gli sono non",
    "nl": "de het een van en dat zijn op te met voor niet werd",
    "no": "og av er det til på med som ikke ble fra har",
    "pl": "się na nie że jest przez od oraz był jak dla roku",
    "pt": "de que da em uma um não com para os dos foi é",
    "ro": "de și în la cu din este pe care fost să nu",
    "ru": "и в на не что с по из как был это года",
    "sv": "och av är det att till på med som inte från för",
    "tr": "ve bir bu ile için olarak olan daha çok gibi sonra değil",
    "uk": "і в на не що з у та до як був року",
    "vi": "của và là các được có trong một những người không với",
}
_ENGLISH_WORDS = "the of and to is was that with for it you are this have"
_FEWEST_SEEN = 3
"""Fewer of a language's words than this could be names, or chance."""
_LEAST_SHARE = 0.04
_LEAST_ENGLISH_SHARE = 0.01
_COMMONEST = 100


def language_code(language: str) -> str:
    """Return a language's code in its usual spelling, given the code or its English name."""
    codes = {name: code for code, name in _STEMMERS.items()}
    code = language.strip().lower().replace("_", "-")
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{1,8})*", code := codes.get(code, code)):
        raise InputError(f'"{language}" is not a language code. Try one such as `language="de"`.')
    return code


def recognise_language(index: OpenIndex) -> str | None:
    """Return the code of the text's language or `NOT_ENGLISH` if that is plain, and else None."""
    lists = {code: words.split() for code, words in _FUNCTION_WORDS.items()}
    english = _ENGLISH_WORDS.split()
    words = sorted({*english, *(word for each in lists.values() for word in each)})
    found = index.recount(index.dictionary.find(words))["occurrences"] / index.tokens
    shares = dict(zip(words, found.tolist(), strict=True))
    sums = {code: sum(map(shares.__getitem__, each)) for code, each in lists.items()}
    best, english_share = max(sums, key=sums.__getitem__), sum(map(shares.__getitem__, english))
    is_varied = sum(shares[word] > 0 for word in lists[best]) >= _FEWEST_SEEN
    if is_varied and sums[best] > max(_LEAST_SHARE, 2 * english_share):
        return best
    if english_share > _LEAST_ENGLISH_SHARE:
        return None
    # English without its stop words is still English, so only the letters can tell against it.
    common = index.dictionary.vocabulary(index.frequent[:_COMMONEST]).words
    spelled = [word for word in common if word[0].isalpha()]
    foreign = [word for word in spelled if not word.isascii()]
    return NOT_ENGLISH if len(foreign) >= max(_FEWEST_SEEN, len(spelled) / 8) else None


def stemmer(language: str) -> Stemmer | None:
    """Return a function that gives the Snowball stems of words, or None if there is none."""
    import snowballstemmer

    if not (name := _STEMMERS.get(language.lower().partition("-")[0])):
        return None
    snowball = snowballstemmer.stemmer(name)
    snowball.maxCacheSize = 0  # No word of a vocabulary comes twice.
    return snowball.stemWords


def stemmed_forms(index: OpenIndex, words: Sequence[str], language: str) -> list[frozenset[str]]:
    """Return each word with the words of the corpus that have the same stem."""
    if not (stems_of := stemmer(language)):
        known = ", ".join(_STEMMERS)
        raise InputError(f'there is no stemmer for "{language}". Use one of: {known}.')
    words, found, stemmed = list(map(index.rule.fold, words)), [], index.derived(_no_stems_yet)
    for word, stem in zip(words, stems_of(words), strict=True):
        # A stemmer may take the accent off a word's first letter, but otherwise leaves it.
        letter = _unaccented(word[:1])
        if (language, letter) not in stemmed:
            stemmed[language, letter] = _words_by_stem(index, letter, stems_of) if word else {}
        found.append(frozenset([word, *stemmed[language, letter].get(stem, ())]))
    return found


def _no_stems_yet(_: OpenIndex) -> dict[tuple[str, str], dict[str, list[str]]]:
    """Return an index's empty cache of words by stem, for each language and first letter."""
    return {}


def _words_by_stem(index: OpenIndex, letter: str, stems_of: Stemmer) -> dict[str, list[str]]:
    """Return, by their stems, the words that start with a letter or its accented forms."""
    dictionary, by_stem = index.dictionary, defaultdict(list)
    accented = (each for each in map(chr, range(0xC0, 0x2000)) if _unaccented(each) == letter)
    for first, last in dictionary.spans(list({letter, *accented})):
        words = dictionary.vocabulary(index.entries_in_range(first, last)).words
        for word, stem in zip(words, stems_of(words), strict=True):
            by_stem[stem].append(word)
    return by_stem


def _unaccented(letter: str) -> str:
    """Return a letter without its accents. A Hangul syllable, which has none, stays whole."""
    return unicodedata.normalize("NFD", letter)[:1] if letter < "\u2000" else letter
