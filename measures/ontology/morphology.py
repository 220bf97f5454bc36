"""WordNet's morphology in both directions: from a word to its base forms, and back."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import cached_property

from measures.ontology.concepts import PARTS_OF_SPEECH, label_key

# The rules of detachment in WordNet's morphy(7), as NLTK applies them.
_ENDINGS = {
    pos: [tuple(rule.split(">")) for rule in rules.split()]
    for pos, rules in {
        "n": "s> ses>s ves>f xes>x zes>z ches>ch shes>sh men>man ies>y",
        "v": "s> ies>y es>e es> ed>e ed> ing>e ing>",
        "a": "er> est> er>e est>e",
        "r": "",
    }.items()
}


# Lemmas that only look like the plurals of other nouns.
_NOT_PLURALS = {"species", "physics", "mores", "corps", "mews", "cola", "dive", "opera", "stamina"}
_NOT_PLURALS |= {"omen", "amen", "ramen", "dolmen", "limen", "crying", "roma", "lei", "signore"}
# A doubled consonant, or a `y` that has become `i`, before an ending.
_DOUBLED = {"v": re.compile(r"(.+(.))\2(?:ed|ing)"), "a": re.compile(r"(.+(.))\2e(?:r|st)")}
_Y_AS_I = {"v": re.compile(r"(.+)ied"), "a": re.compile(r"(.+)ie(?:r|st)")}


class Morphology:
    """A wordnet's inflection. Words come back in lower case, with spaces for underscores.

    `bases` holds its irregular forms, as in `{"n mice": ["mouse"]}`. Only English has rules too.
    `concepts_of` looks up a lemma in a part of speech, and `is_format_1` asks for `format_1_rules`.
    """

    def __init__(
        self,
        bases: Mapping[str, list[str]],
        concepts_of: Callable[[str, str], Collection[int]],
        is_english: bool,
        is_format_1: bool = False,
    ) -> None:
        self._bases, self._concepts_of, self._is_english = bases, concepts_of, is_english
        self._is_format_1 = is_format_1

    @cached_property
    def format_1_rules(self) -> "Morphology":
        """The cruder rules that format-1 records were made with, and need to be replayed."""
        return Morphology(self._bases, self._concepts_of, self._is_english, is_format_1=True)

    @cached_property
    def _irregular_forms(self) -> dict[tuple[str, str], list[str]]:
        """The irregular forms of each lemma, by its part of speech and itself."""
        forms = defaultdict(list)
        for key, words in self._bases.items():
            pos, _, form = key.partition(" ")
            for word in words:
                forms[pos, word].append(form)
        return forms

    def base_forms(self, word: str, pos: str | None = None) -> list[str]:
        """Return the lemmas that `word` may be a form of, itself first, as NLTK's `morphy` does."""
        word = label_key(word)
        found = [base for part in pos or PARTS_OF_SPEECH for base in self._bases_in_pos(word, part)]
        return list(dict.fromkeys(found))

    def _bases_in_pos(self, word: str, pos: str) -> list[str]:
        """Return the lemmas of one part of speech that a word may be a form of."""
        own = [word] if self._concepts_of(word, pos) else []
        if own and pos == "n" and word in _NOT_PLURALS and not self._is_format_1:
            return own
        if (guesses := self._bases.get(f"{pos} {word}", [])) or not self._is_english:
            return own + [guess for guess in guesses if self._concepts_of(guess, pos)]
        guesses = [
            word.removesuffix(ending) + restored
            for ending, restored in _ENDINGS[pos]
            if word.endswith(ending) and (self._is_format_1 or not word.endswith("ss"))
        ]
        found = [guess for guess in guesses if self._concepts_of(guess, pos)]
        if self._is_format_1:
            return own + found
        if own:  # `pus` is not the plural of `Pu`, nor `seed` the past of `see`.
            found = [base for base in found if len(base) > 2]
            return own + [base for base in found if pos == "a" or word in self._inflect(base, pos)]
        if not found and pos in _DOUBLED:  # WordNet's lists lack `gutted` and many like it.
            guesses = [match[1] for match in [_DOUBLED[pos].fullmatch(word)] if match]
            guesses += [f"{match[1]}y" for match in [_Y_AS_I[pos].fullmatch(word)] if match]
            return [guess for guess in guesses if self._concepts_of(guess, pos)]
        return found

    def inflected_forms(self, word: str, pos: str | None = None) -> list[str]:
        """Return `word`, its base form and all of that one's forms: mouse and mice, from either.

        `pos` is one or more of the letters nvar, and by default all. A word or phrase that
        WordNet lacks is taken for a noun, and inflected on its last word.
        """
        word = label_key(word)
        found, known = [word], False
        for part in pos or PARTS_OF_SPEECH:
            bases = self.base_forms(word, part)
            # A plural that is a lemma of its own, such as `shoes`, is still its singular's form.
            is_plural = part == "n" and bases[1:] and bases[0] == word and not self._is_format_1
            for base in bases[1:2] if is_plural else bases[:1]:
                found += [base, *self._inflect(base, part)]
                known = True
        if not known and self._is_english and "n" in (pos or "n") and word[-1:].isalpha():
            start, space, last = word.rpartition(" ")
            if space:
                found += [f"{start} {form}" for form in self.inflected_forms(last, "n")]
            elif not self.base_forms(word):
                found.append(_add_s(word))
        return list(dict.fromkeys(found))

    def _inflect(self, base: str, pos: str) -> list[str]:
        """Return a lemma's irregular and regular forms in one part of speech."""
        irregular = self._irregular_forms.get((pos, base), [])
        if not self._is_english:
            return irregular
        if pos == "n":
            return irregular + self._plurals(base, irregular)
        if pos == "v" and " " in base:
            verb, rest = base.split(" ", 1)
            return irregular + [f"{form} {rest}" for form in self._inflect(verb, pos)]
        if pos == "v":
            return irregular + _conjugations(base, irregular, may_double=not self._is_format_1)
        if pos == "a" and not irregular and len(re.findall("[aeiouy]+", base.rstrip("e"))) == 1:
            graded = [base.removesuffix("e") + ending for ending in ("er", "est")]
            # `owner` is not more own, nor is `number` more numb.
            if self._concepts_of(graded[0], "a") or not self._concepts_of(graded[0], "n"):
                return graded
        return irregular

    def _plurals(self, noun: str, irregular: list[str]) -> list[str]:
        """Return the regular plurals that a noun has beside its `irregular` ones."""
        start, space, last = noun.rpartition(" ")
        if space:
            return [f"{start} {form}" for form in self._inflect(last, "n")]
        if len(noun) < 2:  # `as`, `is` and `us` are not plurals.
            return []
        # `uses` belongs to `use` and not to `us`, but `lenses` to `lens` as much as to `lense`.
        rivals = self._concepts_of(f"{noun}e", "n") if re.search("[^s]s$", noun) else ()
        if (
            rivals
            and not self._is_format_1
            and set(rivals).isdisjoint(self._concepts_of(noun, "n"))
        ):
            return []
        # The lists hold `brethren` and `indices`, but `brothers` and `indexes` are right too.
        regular = [_add_s(noun)] if noun not in irregular else []
        return regular + ([noun[:-3] + "men"] if noun.endswith("man") else [])


def _add_s(word: str) -> str:
    """Return a word with the ending -s, -es or -ies, as its spelling calls for."""
    if re.search("[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")


def _conjugations(verb: str, irregular: list[str], may_double: bool) -> list[str]:
    """Return a verb's regular forms, less those that its `irregular` ones replace.

    So `seed` is not the past of `see`.
    """
    forms = []
    doubles = re.fullmatch("(?:y?[^aeiouy]*|s?qu)[aeiou][^aeiouwxy]", verb)
    stem = verb + verb[-1] if doubles and may_double else verb
    if not any(form in ("is", "has") for form in irregular):
        forms.append(verb + "es" if re.search("[^aeiou]o$", verb) else _add_s(verb))
    if not any(form.endswith("ing") for form in irregular):
        forms.append(re.sub("(?<=.[^eoy])e$", "", stem) + "ing")
    # `shown` leaves room for `showed`. `hitting`, with no `hitted`, means that `hit` is the past.
    if all(form == verb + "n" or form.endswith("ying") for form in irregular):
        forms.append(stem.removesuffix("e") + "ed")
    return forms
