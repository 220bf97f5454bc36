"""Times hitcount beside tantivy, tokengrams and stock Whoosh, and checks that the answers agree.

examples:
  python scripts/benchmarks/speed.py
  python scripts/benchmarks/speed.py --only single,batches --work /big/disk/benchmark
  python scripts/benchmarks/speed.py --large --work /big/disk/benchmark
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from corpus_engine import open_source
from scripts.benchmarks import peers, timing
from scripts.benchmarks.timing import HITCOUNT, Row, afresh, duration, faster, slower, timed

JOBS = 2
RUNS = 3
ON_WHOOSH = 2000
"""The documents that stock Whoosh is given."""


class Batch(NamedTuple):
    """One batch, as each engine is given it."""

    ours: list[Any]
    theirs: list[peers.Spec]
    method: str = "count_many"
    every: int = 1
    """tantivy is timed on every so many queries, and its time is scaled up."""


def time_ours(source: str, batch: Batch, unit: str) -> float:
    """Return the seconds of a batch on a newly opened index."""
    return timed(partial(getattr(open_source(source, unit), batch.method), batch.ours))[1]


def time_tantivy(folder: Path, specs: Sequence[peers.Spec]) -> float:
    """Time one thread and all, each on a newly opened index, and return the lesser."""
    return min(timed(partial(peers.Tantivy(folder).count_many, specs, n))[1] for n in (1, JOBS))


def time_one_by_one(folder: Path, texts: Sequence[str], is_ours: bool) -> float:
    """Return the mean time of a query, after a fifth of them have been asked untimed."""
    count = open_source(folder).count if is_ours else peers.Tantivy(folder).count_text
    first = len(list(map(count, texts[: len(texts) // 5])))
    return timed(lambda: list(map(count, texts[first:])))[1] / (len(texts) - first)


def median_afresh(function: Callable[..., float], *arguments: Any, runs: int = RUNS) -> float:
    """Return the median of a function's results, each from a new process."""
    return statistics.median(afresh(function, *arguments) for _ in range(runs))


def check_equal(ours: Any, theirs: Any, what: str) -> None:
    """End the benchmark if our answers differ from a peer's."""
    if list(ours) != list(theirs):
        raise SystemExit(f"the answers differ from the peer's: {what}")


class Corpus:
    """Files, and each engine's indexes of them, which are built when they are first needed."""

    def __init__(self, work: Path, files: Sequence[Path], runs: int) -> None:
        self.work, self.files, self.runs = work, files, runs

    def build(self, engine: str, text: bool, runs: int = 1) -> tuple[Path, timing.Usage]:
        """Build an engine's index `runs` times, and return its folder and the median usage."""
        folder, usages = self.work / f"{engine}-{'text' if text else 'no-text'}", []
        command = [sys.executable, peers.__file__, folder, *(["--stored"] if text else [])]
        if engine == "hitcount":
            command = [HITCOUNT, "index", "--name", folder, *([] if text else ["--no-text"])]
        for _ in range(runs):
            shutil.rmtree(folder, ignore_errors=True)
            usages.append(
                afresh(
                    timing.run_command, [*command[:2], f"--jobs={JOBS}", *command[2:], *self.files]
                )
            )
        if runs:
            (self.work / f"{folder.name}.done").touch()
        return folder, sorted(usages)[len(usages) // 2] if runs else timing.Usage(0, 0)

    def folder(self, engine: str, text: bool = True) -> Path:
        """Return an index, from an earlier run if one finished it."""
        is_built = (self.work / f"{engine}-{'text' if text else 'no-text'}.done").exists()
        return self.build(engine, text, runs=0 if is_built else 1)[0]

    @cached_property
    def index(self) -> Any:
        return open_source(self.folder("hitcount"))

    def ours(self, batch: Batch, unit: str = "document", part: str = "") -> float:
        """Return our seconds for a batch, on the slice `part` if there is one."""
        return median_afresh(time_ours, f"{self.index.folder}{part}", batch, unit)

    def tantivy(self, batch: Batch) -> float:
        """Return tantivy's seconds for a batch."""
        specs, runs = batch.theirs[:: batch.every], self.runs if batch.every == 1 else 1
        return batch.every * median_afresh(time_tantivy, self.folder("tantivy"), specs, runs=runs)

    def beside_tantivy(self, work: str, batch: Batch) -> Row:
        """Return the row that sets our time for a batch beside tantivy's."""
        return faster(work, self.ours(batch), "tantivy", self.tantivy(batch))


class Benchmark:
    """Each method named `..._rows` is a section. The queries come from the first corpus."""

    def __init__(self, corpus: Corpus, seed: int) -> None:
        from scripts.benchmarks import workloads

        self.first, self.seed, self.draw, self.checked = corpus, seed, workloads, 0

    @cached_property
    def on_our_tokens(self) -> Path:
        """The folder of the peers' indexes of our own tokens, against which counts are checked."""
        folder = self.first.work / "our-tokens"
        if not (folder / "done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            afresh(peers.build_on_our_tokens, folder, self.first.files, JOBS)
            (folder / "done").touch()
        return folder

    def checked_batch(self, ours: list[Any], theirs: list[peers.Spec], every: int = 1) -> Batch:
        """Return a batch, once its answers are seen to equal tantivy's on the same tokens."""
        expected = peers.Tantivy(self.on_our_tokens / "tantivy").count_many(theirs[::every], JOBS)
        check_equal(self.first.index.count_many(ours)[::every], expected, f"{ours[0]} and others")
        self.checked += len(expected)
        return Batch(ours, theirs, every=every)

    @cached_property
    def nouns(self) -> list[str]:
        return self.draw.common_nouns(self.first.index, 5000)

    @cached_property
    def kinds(self) -> dict[str, Batch]:
        """A checked batch for each kind of query, of frequent and of rare words."""
        drawn = {
            f"{kind}, {band}": self.draw.batch_of(self.first.index, kind, band, self.seed)
            for kind in self.draw.SPELLINGS
            for band in self.draw.BANDS
        }
        return {name: self.checked_batch(self.draw.as_text(s), s) for name, s in drawn.items()}

    @cached_property
    def measures(self) -> Batch:
        """The counts that the contextual measures ask for on two sets of rated pairs."""
        rated = [timing.DATA / "pairs" / name for name in ("ws353.tsv", "rg65.tsv")]
        asked = self.draw.contextualised_counts(self.first.index, rated)
        return self.checked_batch([terms for _, terms in asked], asked)

    def build_rows(self, corpus: Corpus) -> Iterator[Row]:
        for text, kept in ((True, "with text"), (False, "without text")):
            folders, (ours, theirs) = zip(
                corpus.build("hitcount", text, corpus.runs),
                corpus.build("tantivy", text),
                strict=True,
            )
            yield faster(f"build {kept}, whole command", ours.seconds, "tantivy", theirs.seconds)
            sizes = [sum(path.stat().st_size for path in each.iterdir()) for each in folders]
            size, other = map(timing.megabytes, sizes)
            yield Row(
                f"size {kept}", size, "tantivy", other, f"{sizes[0] / sizes[1]:.2f}× the size"
            )
            peak, other = (timing.megabytes(each.peak_bytes) for each in (ours, theirs))
            yield Row(f"peak memory of a process {kept}", peak, "tantivy", other)

    def single_rows(self, corpus: Corpus) -> Iterator[Row]:
        from scripts.benchmarks.search import FORMS, word_runs

        times, folders = [], (corpus.index.folder, corpus.folder("tantivy"))
        for seed, (kind, form) in enumerate(FORMS.items(), 3 * self.seed):
            runs = word_runs(self.first.index, 1000 if corpus is self.first else 300, seed)
            runs = list(dict.fromkeys(tuple(run) for run in runs if "".join(run).isalnum()))
            texts = self.checked_batch(list(map(form, runs)), [(kind, run) for run in runs]).ours
            ours, theirs = (
                median_afresh(
                    time_one_by_one, folder, texts, folder is folders[0], runs=corpus.runs
                )
                for folder in folders
            )
            times.append((ours, theirs))
            yield faster(f"one `count()` at a time, 2–4 words: {kind}", ours, "tantivy", theirs)
        yield mean_row("geometric mean of those", times)

    def batches_rows(self, corpus: Corpus) -> Iterator[Row]:
        times = []
        for name, batch in self.kinds.items():
            slow = name == "phrase, frequent"
            times.append(
                (corpus.ours(batch), corpus.tantivy(batch._replace(every=4 if slow else 1)))
            )
            yield faster(f"1,000 of {name}", times[-1][0], "tantivy", times[-1][1])
        yield mean_row("geometric mean of those batches", times)

    def measures_rows(self, corpus: Corpus) -> Iterator[Row]:
        nouns = self.nouns[:1000]
        matrix = Batch(nouns, self.draw.all_pairs(nouns), "cooccurrence", 50)
        cells = self.first.index.cooccurrence(nouns)[np.tril_indices(len(nouns))][::50]
        pairs = [pair for _, pair in matrix.theirs[::50]]
        self.checked_batch(pairs, matrix.theirs[::50])
        check_equal(cells, self.first.index.count_many(pairs), "the matrix")
        counts = f"the measures' {len(self.measures.ours):,} counts"
        for work, batch in ((counts, self.measures), ("a matrix of 1,000² terms", matrix)):
            whole = corpus.ours(batch)
            yield faster(work, whole, "tantivy", corpus.tantivy(batch))
            yield slower("the same in passages", corpus.ours(batch, "passage"), "documents", whole)
            on_slice = corpus.ours(batch, part="[sample=0.5]")
            yield slower("the same on a slice of half", on_slice, "the whole index", whole)

    def phrases_rows(self, corpus: Corpus) -> Iterator[Row]:
        bigrams = self.draw.web_bigrams()
        for work, phrases, every in (
            ("Web 1T's 1,000 commonest bigrams", bigrams[:1000], 10),
            (f"all Web 1T's {len(bigrams):,} bigrams", bigrams, 100),
        ):
            specs = [("phrase", tuple(text.split())) for text in phrases]
            batch = self.checked_batch(self.draw.as_text(specs), specs, every)
            theirs, ours = corpus.tantivy(batch), corpus.ours(batch, "passage:1")
            yield faster(f"{work}, in documents", corpus.ours(batch), "tantivy", theirs)
            yield faster("their occurrences", ours, "tantivy's documents", theirs)
            if corpus is self.first:
                suffixes = peers.Tokengrams(self.on_our_tokens)
                expected, theirs = timed(partial(suffixes.count_many, phrases), RUNS)
                check_equal(
                    corpus.index.with_unit("passage:1").count_many(batch.ours), expected, work
                )
                self.checked += len(expected)
                yield faster("their occurrences", ours, "tokengrams", theirs)

    def patterns_rows(self, corpus: Corpus) -> Iterator[Row]:
        query = '"such as *"'
        command = timing.run_command([HITCOUNT, "count", query, "-s", corpus.index.folder], RUNS)
        call = timed(partial(corpus.index.count, query), 5)[1]
        yield Row(
            f"count `{query}`", duration(call), "the whole command", duration(command.seconds)
        )
        # tantivy refuses a wildcard for any word, so it is given each pattern without that.
        patterns = self.draw.hearst_patterns(self.nouns[:1000])
        plain = [text.strip("* ") for text in patterns]
        specs = [("phrase", tuple(text.split())) for text in plain]
        batch = self.checked_batch([f'"{text}"' for text in plain], specs, 3)
        batch = batch._replace(ours=[f'"{text}"' for text in patterns])
        yield corpus.beside_tantivy("1,000 Hearst patterns, each with a noun", batch)

    def search_rows(self, corpus: Corpus) -> Iterator[Row]:
        from scripts.benchmarks import search

        yield from search.rows(corpus.index, corpus.folder("tantivy"))

    def bigrams_rows(self, corpus: Corpus) -> Iterator[Row]:
        from scripts.benchmarks import search

        yield from search.bigram_rows(corpus.index)

    def commands_rows(self, corpus: Corpus) -> Iterator[Row]:
        def command(*arguments: Any, lines: list[str]) -> timing.Usage:
            file = corpus.work / "input.tsv"
            file.write_text("\n".join(lines), encoding="utf-8")
            options = [file, "-s", corpus.index.folder, "--format", "tsv"]
            return afresh(timing.run_command, [HITCOUNT, *arguments, *options])

        pairs = self.draw.random_pairs(self.nouns, 1_000_000, self.seed)
        queries = list(map(" AND ".join, pairs))
        seconds, peak_bytes = command("count", "--file", lines=queries)
        call = afresh(time_ours, corpus.index.folder, Batch(queries, []), "document")
        yield slower("`count --file` of a million queries", seconds, "`count_many`", call)
        yield Row("its peak memory", timing.megabytes(peak_bytes))
        rated = [f"{a}\t{b}\t{at % 41 / 10}" for at, (a, b) in enumerate(pairs[:100_000])]
        yield Row("`evaluate` on 100,000 pairs", duration(command("evaluate", lines=rated).seconds))
        left, right = (timing.DATA / "ontologies/anatomy" / f"{n}.owl" for n in ("mouse", "human"))
        mappings = ["subject\tobject", *self.draw.random_mappings(left, right, 20_000, self.seed)]
        usage = command("validate", "--left", left, "--right", right, lines=mappings)
        yield Row("`validate` of 20,000 anatomy mappings", duration(usage.seconds))

    def start_rows(self, corpus: Corpus) -> Iterator[Row]:
        commands = [
            [sys.executable, "-c", "import numpy"],
            [HITCOUNT, "count", '"hot dog" AND mustard', "-s", corpus.index.folder],
            [HITCOUNT, "score", "car", "automobile", "-s", corpus.index.folder],
        ]
        rounds = [[timing.run_command(each).seconds for each in commands] for _ in range(7)]
        numpy, count, score = np.median(rounds, axis=0)
        yield slower("one `count` command", count, "importing NumPy", numpy)
        yield slower("one `score` command", score, "importing NumPy", numpy)

    def whoosh_rows(self, corpus: Corpus) -> Iterator[Row]:
        from corpus_engine import build_index

        builds, counts = [], []
        for engine in ("hitcount", "whoosh"):
            folder, options = corpus.work / f"few-{engine}", {"limit": ON_WHOOSH, "force": True}
            builds.append(
                timed(partial(build_index, corpus.files[0], folder, engine=engine, **options))
            )
            counts.append(timed(partial(builds[-1][0].count_many, self.measures.ours)))
        check_equal(counts[0][0], counts[1][0], "stock Whoosh")
        yield faster(f"build {ON_WHOOSH:,} documents", builds[0][1], "stock Whoosh", builds[1][1])
        yield faster("the measures' counts in those", counts[0][1], "stock Whoosh", counts[1][1])

    def show(self, corpus: Corpus, sections: Sequence[str]) -> None:
        """Measure some sections on a corpus, and print their table."""
        rows = (row for name in sections for row in getattr(self, f"{name}_rows")(corpus))
        size = sum(file.stat().st_size for file in corpus.files)
        timing.print_table(f"{len(corpus.files)} files, {timing.megabytes(size)} of Parquet", rows)
        print(
            "\n{tokens:,} tokens, {words:,} words, {shards} shards".format_map(
                corpus.index.describe()
            )
        )


def mean_row(work: str, times: Sequence[tuple[float, float]]) -> Row:
    """Return the row for the geometric means of our times and of tantivy's."""
    ours, theirs = map(statistics.geometric_mean, zip(*times, strict=True))
    return faster(work, ours, "tantivy", theirs)


SECTIONS = [name.removesuffix("_rows") for name in vars(Benchmark) if name.endswith("_rows")]
ON_REQUEST = ["bigrams"]
"""Its peer needs a minute and 4 GB."""
ON_LARGE = ["single", "batches", "measures", "patterns", "search"]
"""What `--large` repeats, unless `--only` says."""


def main() -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    english = [
        timing.DATA / "corpora" / f"{name}.parquet" for name in ("simplewiki", "enwiki-core")
    ]
    parser.add_argument("files", type=Path, nargs="*", default=english, help="Parquet files")
    parser.add_argument("--only", help=f"some of {','.join(SECTIONS)}; the default lacks bigrams")
    parser.add_argument("--large", action="store_true", help="also ten times the corpus")
    parser.add_argument("--seed", type=int, default=0, help="for drawing other queries")
    parser.add_argument("--work", type=Path, help="keeps these files' indexes for another run")
    args = parser.parse_args()
    sections = args.only.split(",") if args.only else [s for s in SECTIONS if s not in ON_REQUEST]
    if unknown := set(sections) - set(SECTIONS):
        parser.error(f"--only takes {', '.join(SECTIONS)}, and not {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        work = (args.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        benchmark = Benchmark(Corpus(work, args.files, RUNS), args.seed)
        benchmark.show(benchmark.first, sections)
        if args.large:
            from scripts.benchmarks.make_large_corpus import make_large_corpus

            files = make_large_corpus(work / "large", args.files, 10)
            benchmark.show(Corpus(work / "large", files, 1), sections if args.only else ON_LARGE)
        print(f"\n{benchmark.checked:,} counts equal the peers' on the same tokens.")


if __name__ == "__main__":
    main()
