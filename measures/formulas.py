"""The formulas, as pure functions of counts: written once for one pair or a million.

A parameter is named for what it takes. `h_ab` is the number of units that hold both terms, `ic_al`
is the information content of `a` together with the subsumer `l`, and `total` is N. The names are
how a measure knows which queries to ask. Counts are floats, so that their products cannot wrap.
"""

from collections.abc import Callable
from typing import TypeAlias

from numpy import exp, log, log1p, log2, maximum, minimum, sign, where

from measures.arrays import Floats

Formula: TypeAlias = Callable[..., Floats]


def ic(h: Floats, total: float) -> Floats:
    """Information content, in bits."""
    return log2(total / h)


def smoothed_zero(expected: Floats, most: float) -> Floats:
    """What a joint count of 0 becomes: below `most`, and below what independence would give."""
    return most * expected / (most + expected)


def nwd(h_a: Floats, h_b: Floats, h_ab: Floats, total: float) -> Floats:
    """Normalized Web Distance: 0 for terms that always meet, inf for terms that never do."""
    return (log2(maximum(h_a, h_b)) - log2(h_ab)) / (log2(total) - log2(minimum(h_a, h_b)))


def relweb(h_a: Floats, h_b: Floats, h_ab: Floats, total: float) -> Floats:
    """Normalized Web Distance as a relatedness from 0 to 1."""
    return exp(-2 * nwd(h_a, h_b, h_ab, total))


def pmi(ic_a: Floats, ic_b: Floats, ic_ab: Floats) -> Floats:
    """Pointwise mutual information: 0 for independent terms."""
    return ic_a + ic_b - ic_ab


def npmi(ic_a: Floats, ic_b: Floats, ic_ab: Floats) -> Floats:
    """Pointwise mutual information, normalised to lie from −1 to 1."""
    return pmi(ic_a, ic_b, ic_ab) / ic_ab


def scp(h_a: Floats, h_b: Floats, h_ab: Floats) -> Floats:
    """Symmetric conditional probability."""
    return h_ab**2 / (h_a * h_b)


def log_scp(h_a: Floats, h_b: Floats, h_ab: Floats) -> Floats:
    """Symmetric conditional probability, in bits."""
    return log2(scp(h_a, h_b, h_ab))


def jaccard(h_a: Floats, h_b: Floats, h_ab: Floats) -> Floats:
    """The units with both terms, as a share of those with either."""
    return h_ab / (h_a + h_b - h_ab)


def dice(h_a: Floats, h_b: Floats, h_ab: Floats) -> Floats:
    """The units with both terms, as a share of the terms' mean count."""
    return 2 * h_ab / (h_a + h_b)


def overlap(h_a: Floats, h_b: Floats, h_ab: Floats) -> Floats:
    """The units with both terms, as a share of those with the rarer one."""
    return h_ab / minimum(h_a, h_b)


def nwd_of_set(hits: Floats, h_all: Floats, total: float) -> Floats:
    """Cohen and Vitányi's NWD of a set. `hits` has a row for each term, and two give `nwd`."""
    return nwd(hits.max(axis=0), hits.min(axis=0), h_all, total) / (len(hits) - 1)


def c_k(h_a: Floats, h_b: Floats, h_ab: Floats, total: float, *, k: float) -> Floats:
    """The collocation family p(a,b)^k / (p(a) p(b)), of which k = 2 is `scp`."""
    return (h_ab / total) ** k / ((h_a / total) * (h_b / total))


def log_c_k(ic_a: Floats, ic_b: Floats, ic_ab: Floats, *, k: float) -> Floats:
    """The base-2 logarithm of `c_k`: k = 1 is `pmi` and k = 2 is `log-scp`."""
    return ic_a + ic_b - k * ic_ab


def c_k_cic(ic_al: Floats, ic_bl: Floats, ic_abl: Floats, *, k: float) -> Floats:
    """`log_c_k` in a subsumer's context: k = 1 is `pmi-cic` and k = 2 is `scp-cic`."""
    return log_c_k(ic_al, ic_bl, ic_abl, k=k)


def g_k(h_a: Floats, h_b: Floats, h_c: Floats, h_abc: Floats, total: float, *, k: float) -> Floats:
    """The collocation family for three terms: p(a,b,c)^k / (p(a) p(b) p(c))."""
    return (h_abc / total) ** k / ((h_a / total) * (h_b / total) * (h_c / total))


def resnik(ic_l: Floats) -> Floats:
    """The information content of the subsumer."""
    return ic_l


def lin(ic_a: Floats, ic_b: Floats, ic_l: Floats) -> Floats:
    """The subsumer's information as a share of the terms'."""
    return 2 * ic_l / (ic_a + ic_b)


def jcn(ic_a: Floats, ic_b: Floats, ic_l: Floats) -> Floats:
    """Jiang and Conrath's distance: the information that the terms add to their subsumer."""
    return ic_a + ic_b - 2 * ic_l


def lin_cic(ic_al: Floats, ic_bl: Floats, ic_l: Floats) -> Floats:
    """`lin` with each term counted beside the subsumer, which keeps it from 0 to 1."""
    return lin(ic_al, ic_bl, ic_l)


def jcn_cic(ic_al: Floats, ic_bl: Floats, ic_l: Floats) -> Floats:
    """`jcn` with each term counted beside the subsumer, which keeps it from going negative."""
    return jcn(ic_al, ic_bl, ic_l)


def pmi_cic(ic_al: Floats, ic_bl: Floats, ic_abl: Floats) -> Floats:
    """`pmi` with every count taken beside the subsumer."""
    return pmi(ic_al, ic_bl, ic_abl)


def scp_cic(h_al: Floats, h_bl: Floats, h_abl: Floats) -> Floats:
    """`log-scp` with every count taken beside the subsumer."""
    return log_scp(h_al, h_bl, h_abl)


def dis_scp_cic(h_al: Floats, h_bl: Floats, h_abl: Floats) -> Floats:
    """`scp-cic` as a distance."""
    return -scp_cic(h_al, h_bl, h_abl)


def path(links: Floats) -> Floats:
    """The inverse of the number of concepts on the shortest path."""
    return 1 / (links + 1)


def lch(links: Floats, height: Floats) -> Floats:
    """Leacock and Chodorow: the shortest path against the height of the taxonomy."""
    return -log((links + 1) / (2 * height))


def wup(links: Floats, depth: Floats) -> Floats:
    """Wu and Palmer: the depth of the subsumer against the depths of the terms."""
    return 2 * depth / (links + 2 * depth)


def log_dice(h_a: Floats, h_b: Floats, h_ab: Floats) -> Floats:
    """Rychlý's logDice: 14 for words that always meet, and one less for each halving."""
    return 14 + log2(dice(h_a, h_b, h_ab))


def window_pmi(joint: Floats, window: float, hits: Floats, total: float) -> Floats:
    """The `pmi` of a word with `hits` occurrences, `joint` of them among `window` tokens."""
    return log2((joint / window) / (hits / total))


def log_ratio(h_x: Floats, total_x: float, h_y: Floats, total_y: float) -> Floats:
    """Hardie's log ratio of two relative frequencies, with 0.5 for a count of 0."""
    return log2((where(h_x == 0, 0.5, h_x) / total_x) / (where(h_y == 0, 0.5, h_y) / total_y))


def log_likelihood(h_x: Floats, total_x: float, h_y: Floats, total_y: float) -> Floats:
    """Dunning's G² over the whole 2 × 2 table, negative where `x` has fewer than expected."""
    share = (h_x + h_y) / (total_x + total_y)
    excess = h_x - share * total_x
    g2 = 2 * (
        _deviance(h_x, excess)
        + _deviance(total_x - h_x, -excess)
        + _deviance(h_y, -excess)
        + _deviance(total_y - h_y, excess)
    )
    return sign(excess) * maximum(g2, 0)


def _deviance(observed: Floats, excess: Floats) -> Floats:
    """One cell's O · ln(O / E), by `log1p`, as O / E is almost 1 among a trillion tokens."""
    is_empty = observed == 0
    return -observed * log1p(where(is_empty, 0, -excess) / where(is_empty, 1, observed))
