"""The one table of measures. A new measure is a formula or a scorer, and one entry here."""

from collections.abc import Iterable, Iterator
from functools import partial
from math import inf
from typing import TypeAlias

from corpus_engine import InputError
from corpus_engine.protocols import Source
from measures import formulas as f
from measures.batch import Measure as Measure
from measures.scorers.blend import RelatednessScorer, SimilarityScorer
from measures.scorers.cooccurrence import CountScorer
from measures.scorers.ic import ContextualScorer, HitICScorer, ICScorer
from measures.scorers.paths import DepthScorer, PathScorer
from measures.scorers.rel import RelScorer
from measures.settings import Settings

COUNTS = CountScorer
"""The scorer for a formula of two terms' counts, such as `h_a`, `ic_b`, `p_ab` and `total`."""
CONTEXTUAL = ContextualScorer
"""The scorer for a formula that also counts beside a common subsumer, as in `h_abl`."""

_measure = partial(Measure, symmetric=True)
# fmt: off
_TABLE = (
    _measure("similarity", SimilarityScorer, default=True,
        title="Blended similarity", range="0 to 1",
        meaning="How alike two things are, like cup and mug."),
    _measure("relatedness", RelatednessScorer, default=True,
        title="Blended relatedness", range="0 to 1",
        meaning="How much two things go together, like cup and tea."),
    _measure("nwd", COUNTS, f.nwd, inf, distance=True, default=True,
        title="Normalized Web Distance", range="0 to inf",
        meaning="How seldom two terms meet; about 1 by chance."),
    _measure("relweb", COUNTS, f.relweb, 0,
        title="Web relatedness", range="0 to 1",
        meaning="nwd turned into a relatedness."),
    _measure("pmi", COUNTS, f.pmi, -inf,
        title="Pointwise mutual information", range="-inf to inf",
        meaning="How much more than chance two terms meet."),
    _measure("npmi", COUNTS, f.npmi, -1, default=True,
        title="Normalized pointwise mutual information", range="-1 to 1",
        meaning="Whether two terms meet never (-1), as by chance (0) or always (1)."),
    _measure("scp", COUNTS, f.scp, 0,
        title="Symmetric conditional probability", range="0 to 1",
        meaning="How well each term predicts the other."),
    _measure("log-scp", COUNTS, f.log_scp, -inf,
        title="Log symmetric conditional probability", range="-inf to 0",
        meaning="scp in bits."),
    _measure("jaccard", COUNTS, f.jaccard, 0,
        title="Jaccard index", range="0 to 1",
        meaning="Joint hits over the hits of either term."),
    _measure("dice", COUNTS, f.dice, 0,
        title="Dice coefficient", range="0 to 1",
        meaning="Joint hits over the terms' mean hits."),
    _measure("overlap", COUNTS, f.overlap, 0,
        title="Overlap coefficient", range="0 to 1",
        meaning="Joint hits over the rarer term's hits."),
    _measure("resnik", ICScorer, f.resnik,
        title="Resnik similarity", range="0 to inf",
        meaning="How specific the concept above both terms is."),
    _measure("lin", ICScorer, f.lin, default=True,
        title="Lin similarity", range="0 to 1",
        meaning="The share of information that two concepts have in common."),
    _measure("jcn", ICScorer, f.jcn, distance=True, default=True,
        title="Jiang-Conrath distance", range="0 to inf",
        meaning="The information that two concepts do not share."),
    _measure("resnik-ir", HitICScorer, f.resnik,
        title="Resnik from hits", range="0 to inf",
        meaning="A baseline: resnik on each word's own hits."),
    _measure("lin-ir", HitICScorer, f.lin,
        title="Lin from hits", range="0 to inf",
        meaning="A baseline: lin on each word's own hits."),
    _measure("jcn-ir", HitICScorer, f.jcn, distance=True,
        title="Jiang-Conrath from hits", range="-inf to inf",
        meaning="A baseline: jcn on each word's own hits."),
    _measure("lin-cic", CONTEXTUAL, f.lin_cic, 0,
        title="Contextualized Lin similarity", range="0 to 1",
        meaning="lin, counting terms beside a concept above both."),
    _measure("jcn-cic", CONTEXTUAL, f.jcn_cic, inf, distance=True, default=True,
        title="Contextualized Jiang-Conrath distance", range="0 to inf",
        meaning="jcn, counting terms beside a concept above both."),
    _measure("pmi-cic", CONTEXTUAL, f.pmi_cic, -inf,
        title="Contextualized PMI", range="-inf to inf",
        meaning="pmi, counting beside a concept above both terms."),
    _measure("scp-cic", CONTEXTUAL, f.scp_cic, -inf,
        title="Contextualized SCP", range="-inf to 0",
        meaning="log-scp, counting beside a concept above both terms."),
    _measure("dis-scp-cic", CONTEXTUAL, f.dis_scp_cic, inf, distance=True,
        title="Contextualized SCP distance", range="0 to inf",
        meaning="scp-cic as a distance."),
    _measure("rel", RelScorer,
        title="Gracia-Mena relatedness", range="0 to 1",
        meaning="How often two concepts' labels meet, and their parents'."),
    _measure("path", PathScorer, f.path,
        title="Path similarity", range="0 to 1",
        meaning="How few links join two concepts."),
    _measure("lch", PathScorer, f.lch,
        title="Leacock-Chodorow similarity", range="about 0 to inf",
        meaning="path, scaled by the taxonomy's height."),
    _measure("wup", DepthScorer, f.wup,
        title="Wu-Palmer similarity", range="0 to 1",
        meaning="How deep in the taxonomy two concepts meet."),
)
# fmt: on
MEASURES = {measure.name: measure for measure in _TABLE}
_ALIASES = {"ngd": "nwd", "res": "resnik"}

Measures: TypeAlias = str | Measure | Iterable[str | Measure] | None
"""Names, which may be joined by commas; `all`; measures of one's own; or None for the defaults."""


def find_measure(name: str) -> Measure:
    """Return the measure with a name or an alias, in any case, or refuse the name."""
    key = name.strip().lower().replace("_", "-")
    if measure := MEASURES.get(_ALIASES.get(key, key)):
        return measure
    raise InputError(f'"{name}" is not a measure. Choose from: {", ".join(MEASURES)}.')


def named(wanted: Measures, every: Iterable[Measure]) -> list[Measure]:
    """Return the measures that are named, each once, with `all` standing for `every`."""
    found: list[Measure] = []
    for item in [wanted] if isinstance(wanted, str | Measure) and wanted else wanted or ():
        if isinstance(item, Measure):
            found.append(item)
            continue
        for name in item.split(","):
            found += every if name.strip().lower() == "all" else [find_measure(name)]
    by_name = {measure.name: measure for measure in found}
    for measure in found:
        if measure != by_name[measure.name]:
            raise InputError(f"two measures are named {measure.name}. Give your own another name.")
    return list(by_name.values())


def choose(wanted: Measures, source: Source, settings: Settings) -> list[Measure]:
    """Return the measures to compute. One that cannot be is refused if named, or else left out."""
    chosen = named(wanted, _suitable_measures(source, settings))
    if not chosen:
        extra = MEASURES["rel"] if settings.has_own_ontology else None
        chosen = [
            each for each in _suitable_measures(source, settings) if each.default or each is extra
        ]
    for measure in chosen or [MEASURES["npmi"]]:  # If no default fits, this one says why.
        if obstacle := measure.scorer.obstacle(measure, source, settings):
            raise InputError(f"{measure.name} {obstacle}")
    return chosen


def _suitable_measures(source: Source, settings: Settings) -> Iterator[Measure]:
    """Yield the measures that suit this source and these settings, for `all` and the defaults."""
    for measure in MEASURES.values():
        scorer = measure.scorer
        if scorer.suits(source, settings) and not scorer.obstacle(measure, source, settings):
            yield measure
