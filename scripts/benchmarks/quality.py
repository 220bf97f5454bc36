"""Print how well `similarity` and `relatedness` agree with people, beside two peers.

The peers are gensim's fastText, trained here on the same text, and all-MiniLM-L6-v2. They need
gensim, onnxruntime, tokenizers and huggingface_hub. The first run trains for about 25 minutes, and
keeps the models in the work folder. The Spanish rows need NLTK's omw-1.4, extended_omw,
europarl_raw and conll2002. Every pair counts: one with no answer is put last.

examples:
  python -m scripts.benchmarks.quality --work models
  python -m scripts.benchmarks.quality --no-peers --sets rw-dev gur350
"""

import argparse
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from corpus_engine import Index, open_source
from corpus_engine.analysis import tokens
from corpus_engine.protocols import Source
from measures import score_pairs
from measures.arrays import Floats
from measures.evaluation.benchmarks import Benchmark, load_benchmark
from measures.evaluation.correlation import METHODS, Agreement, correlations
from measures.ontology.wordnet import nltk_corpus
from measures.scoring import Run
from scripts.benchmarks.timing import DATA, duration, print_table, timed

TIMED_PAIRS = 3000
MINILM = "Xenova/all-MiniLM-L6-v2"
FASTTEXT = {"sg": 1, "vector_size": 100, "window": 5, "negative": 5, "min_count": 5}
FASTTEXT |= {"sample": 1e-4, "alpha": 0.05, "workers": 1, "seed": 1}


class Corpus(NamedTuple):
    name: str
    """That of its index."""
    files: tuple[str, ...]
    epochs: int
    """Of fastText's training."""
    language: str = "en"


ENGLISH = Corpus("both", ("simplewiki.parquet", "enwiki-core.parquet"), 2)
GERMAN = Corpus("de", ("dewiki-sample.parquet",), 5, "de")
SPANISH = Corpus("es", (), 5, "es")


class Ratings(NamedTuple):
    name: str
    measure: str
    corpus: Corpus = ENGLISH
    is_tuned: bool = True
    """Whether the set had any part in the design."""
    method: str = "spearman"
    ontology: str = "wordnet"


SETS = (
    Ratings("men-dev", "relatedness"),
    Ratings("ws353", "relatedness"),
    Ratings("ws353-rel", "relatedness"),
    Ratings("mturk287", "relatedness"),
    Ratings("gm30", "relatedness"),
    Ratings("gur350", "relatedness", GERMAN),
    Ratings("simlex-nouns-dev", "similarity"),
    Ratings("ws353-sim", "similarity"),
    Ratings("rw-dev", "similarity"),
    Ratings("simverb-dev", "similarity"),
    Ratings("rg65", "similarity"),
    Ratings("mc28", "similarity", method="pearson"),
    Ratings("minimayo-physicians", "relatedness"),
    Ratings("rg65-es", "similarity", SPANISH, is_tuned=False, ontology="nltk:omw-1.4"),
    Ratings("rg65-es", "similarity", SPANISH, is_tuned=False, ontology="nltk:extended_omw"),
)
HEADER = ("Set", "Measure", "Pairs", "hitcount", "95% interval", "Ontology alone", "Corpus alone")


def texts_of(corpus: Corpus) -> Iterator[str]:
    import pyarrow.parquet as pq

    if corpus is SPANISH:
        yield from spanish_texts()
    for file in corpus.files:
        for batch in pq.ParquetFile(DATA / "corpora" / file).iter_batches(columns=["text"]):
            yield from filter(None, batch["text"].to_pylist())


def spanish_texts() -> Iterator[str]:
    """Yield the Spanish debates and news that come with NLTK."""
    with nltk_corpus("europarl_raw") as debates, nltk_corpus("conll2002") as news:
        if debates is None or news is None:
            raise SystemExit("Run python -m nltk.downloader europarl_raw conll2002.")
        for file in sorted((debates / "spanish").iterdir(), key=str):
            yield file.read_text(encoding="utf-8")
        for part in ("train", "testa", "testb"):
            lines = (news / f"esp.{part}").read_text(encoding="latin-1").splitlines()
            yield " ".join(line.partition(" ")[0] for line in lines)


@cache
def index_of(corpus: Corpus) -> Source:
    if corpus is SPANISH:
        return Index.from_texts(texts_of(corpus), language=corpus.language)
    return open_source(corpus.name)


@cache
def fasttext(corpus: Corpus, work: Path) -> Any:
    from gensim.models import FastText, KeyedVectors

    text, model = (work / f"{corpus.name}.{suffix}" for suffix in ("txt", "fasttext"))
    if not model.exists():
        work.mkdir(parents=True, exist_ok=True)
        with text.open("w", encoding="utf-8") as lines:
            for document in texts_of(corpus):
                print(*tokens(document), file=lines)
        FastText(corpus_file=str(text), epochs=corpus.epochs, **FASTTEXT).wv.save(str(model))
    return KeyedVectors.load(str(model), mmap="r")


@cache
def minilm() -> tuple[Any, Any]:
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokenizer.enable_padding()
    return tokenizer, InferenceSession(hf_hub_download(MINILM, "onnx/model.onnx"))


def minilm_vectors(terms: list[str]) -> Floats:
    """Return the sum of each term's token vectors, whose cosines are those of mean pooling."""
    tokenizer, session = minilm()
    encoded = tokenizer.encode_batch(terms)
    ids, mask = np.array([e.ids for e in encoded]), np.array([e.attention_mask for e in encoded])
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    return np.einsum("ijk,ij->ik", session.run(None, inputs)[0], mask)


def peer_scores(benchmark: Benchmark, corpus: Corpus, work: Path) -> Iterator[Floats]:
    terms, places = np.unique(benchmark.pairs, return_inverse=True)
    model = fasttext(corpus, work)
    by_fasttext = np.array([model.get_mean_vector(tokens(term)) for term in terms.tolist()])
    for vectors in by_fasttext, minilm_vectors(terms.tolist()):
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        yield units[places.reshape(-1, 2)].prod(axis=1).sum(axis=1)


def ratings_of(ratings: Ratings) -> Benchmark:
    return load_benchmark(DATA / "pairs" / f"{ratings.name}.tsv")


def row_of(ratings: Ratings, work: Path | None) -> list[str]:
    benchmark, corpus, method = ratings_of(ratings), ratings.corpus, METHODS.index(ratings.method)

    def scorer(ontology: str) -> Any:
        options = {"ontology": ontology, "language": corpus.language}
        run = Run(ratings.measure, index_of(corpus), None, options)
        return run.scorers(benchmark.pairs)[0]

    def figure(scores: Floats | None) -> str:
        if scores is None:
            return ""
        value = correlations(np.nan_to_num(scores, nan=-np.inf), benchmark.ratings)[method]
        return f"{value:.3f}".replace("0.", ".")

    ours = scorer(ratings.ontology)
    agreement = Agreement(np.nan_to_num([ours.values], nan=-np.inf), benchmark.ratings)
    interval = f"{agreement.low[0, method]:.2f}–{agreement.high[0, method]:.2f}"
    marks = [] if ratings.is_tuned else ["untuned"]
    if ratings.ontology != "wordnet":
        marks.append(ratings.ontology.removeprefix("nltk:"))
    if ratings.method != "spearman":
        marks.append(ratings.method.title())
    size, answered = len(benchmark.pairs), np.isfinite(ours.values).sum()
    others = [ours.ontology_alone(), scorer("none").values]
    if work is not None:
        others += peer_scores(benchmark, corpus, work)
    return [
        f"{ratings.name} ({', '.join(marks)})" if marks else ratings.name,
        f"`{ratings.measure}`",
        f"{size:,}" if answered == size else f"{answered:,}/{size:,}",
        f"**{figure(ours.values)}**",
        interval.replace("0.", "."),
        *map(figure, others),
    ]


def speed() -> str:
    english = (ratings_of(ratings) for ratings in SETS if ratings.corpus is ENGLISH)
    pairs = [pair for benchmark in english for pair in benchmark.pairs][:TIMED_PAIRS]
    source, terms = index_of(ENGLISH), {term for pair in pairs for term in pair}
    _, seconds = timed(lambda: score_pairs(pairs, ["similarity", "relatedness"], source))
    return f"{len(pairs):,} pairs of {len(terms):,} terms by both measures: {duration(seconds)}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    peers = parser.add_mutually_exclusive_group(required=True)
    peers.add_argument("--work", type=Path, help="the folder that keeps fastText's models")
    peers.add_argument("--no-peers", action="store_true", help="leave out the two peers")
    parser.add_argument("--sets", nargs="+", choices=[each.name for each in SETS], metavar="NAME")
    args = parser.parse_args()
    if not args.sets:
        print(speed())
    rows = (row_of(each, args.work) for each in SETS if not args.sets or each.name in args.sets)
    header = HEADER if args.no_peers else (*HEADER, "fastText", "MiniLM")
    print_table("Agreement with people's ratings", rows, header)


if __name__ == "__main__":
    main()
