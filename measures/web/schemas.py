"""The requests and replies of the JSON API with their limits, as OpenAPI describes them."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

BODY_BYTES = 2_000_000
URL_BYTES = 32_000
MOST_QUERIES = 10_000
MOST_PAIRS = 1_000
MOST_MATRIX_TERMS = 60
MOST_MEASURES = 50
MOST_HITS = 100
MOST_ROWS = 10_000
MOST_TRENDS = 12
MOST_TREND_ROWS = 200_000
MOST_WINDOW = 50

QueryText = Annotated[str, Field(max_length=2_048)]
TermText = Annotated[str, Field(max_length=300)]
JointTerms = Annotated[list[TermText], Field(min_length=1, max_length=100)]
JsonNumber = Annotated[
    float | Literal["inf", "-inf"] | None, Field(description="Null where there is no answer.")
]
DocumentNumber = Annotated[int, Field(description="The document is at `/documents/{number}`.")]


class CommonParameters(BaseModel):
    """What every route takes that counts or scores."""

    # A request that tries to choose a source or a file must not seem to have succeeded.
    model_config = ConfigDict(extra="forbid")

    unit: TermText | None = Field(None, description="`document`, `passage` or `passage:N`")
    slice: QueryText | None = Field(None, description="Such as `year=1900..1945,party=Whig`")
    format: Literal["json", "tsv"] = Field("json", description="`tsv` gives the rows as a file.")


class CountParameters(CommonParameters):
    q: list[QueryText] = Field(min_length=1, max_length=MOST_QUERIES)


class CountBatch(CommonParameters):
    queries: list[QueryText | JointTerms] = Field(
        max_length=MOST_QUERIES,
        description="Each is a query, or a list of literal terms that all occur.",
        examples=[['"hot dog" AND mustard', ["dog", "cat"]]],
    )


class TrendParameters(CommonParameters):
    q: list[QueryText] = Field(min_length=1, max_length=MOST_TRENDS)
    by: TermText = Field(description="A field of the index.")


class SearchParameters(CommonParameters):
    q: QueryText
    limit: int = Field(10, ge=0, le=MOST_HITS)
    offset: int = Field(0, ge=0)


class PatternParameters(CommonParameters):
    q: QueryText
    limit: int = Field(50, ge=1, le=MOST_ROWS)


class ConcordanceParameters(PatternParameters):
    sort: Literal["left", "right"] | None = None
    sample: int = Field(0, ge=0, le=MOST_ROWS, description="Pick this many matches at random.")
    seed: int = Field(0, ge=0)
    window: int = Field(8, ge=1, le=MOST_WINDOW, description="The tokens on each side.")


class CollocateParameters(CommonParameters):
    term: TermText
    measure: TermText = Field("log-dice", description="`log-dice`, `log-likelihood` or `pmi`")
    window: int = Field(5, ge=1, le=MOST_WINDOW)
    min_joint: int = Field(1, ge=1)
    limit: int = Field(50, ge=1, le=MOST_ROWS)


class ScoringParameters(CommonParameters):
    """What every route takes that scores."""

    forms: TermText | None = Field(None, description="`exact`, `inflected` or `stemmed`")
    synonyms: TermText | None = Field(None, description="`best` or `union`")
    smoothing: float | None = Field(None, ge=0, le=1)


class NeighbourParameters(ScoringParameters):
    term: TermText
    measure: TermText | None = None
    limit: int = Field(10, ge=1, le=MOST_HITS)


class ScoreParameters(ScoringParameters):
    a: TermText
    b: TermText
    measure: list[TermText] = Field([], max_length=MOST_MEASURES)


class ScoreBatch(ScoringParameters):
    pairs: list[tuple[TermText, TermText]] = Field(
        max_length=MOST_PAIRS, examples=[[["car", "automobile"]]]
    )
    measures: list[TermText] = Field([], max_length=MOST_MEASURES, examples=[["npmi"]])


class MatrixParameters(ScoringParameters):
    text: str = Field(description="A pasted row, column or block, or terms joined by commas.")
    measure: TermText


class MatrixBatch(ScoringParameters):
    terms: list[TermText] = Field(
        min_length=1, max_length=MOST_MATRIX_TERMS, examples=[["dog", "cat", "car"]]
    )
    measure: TermText = Field(examples=["npmi"])


class HitCountRow(BaseModel):
    query: str = Field(description="The query as it was read.")
    hits: int | None
    total: int
    note: str


class TrendRow(BaseModel):
    query: str
    value: int | float | str
    hits: int
    total: int
    per_million: float
    slice: str | None = Field(description="The slice of just these documents, if there is one.")


class FieldRow(BaseModel):
    name: str
    distinct: int
    examples: list[str] = Field(description="Slices: the whole range, or the commonest values.")


class SearchRow(BaseModel):
    rank: int
    id: str
    title: str
    score: float
    url: str
    number: DocumentNumber
    snippet: str
    highlights: list[tuple[int, int]] = Field(description="Ranges of code points in `snippet`.")


class NgramRow(BaseModel):
    ngram: str
    occurrences: int
    documents: int
    query: str = Field(description="The query that finds it.")


class ConcordanceRow(BaseModel):
    id: str
    title: str
    left: str
    match: str
    right: str
    text: str = Field(description="The three parts as one line, with their own spacing.")
    number: DocumentNumber
    position: int = Field(description="The match's first token in its document, from 0.")


class CollocateRow(BaseModel):
    word: str
    joint: int
    hits: int
    value: JsonNumber
    query: str = Field(description="The query that finds the word.")
    joint_query: str = Field(description="The query that finds it near the term.")


class NeighbourRow(BaseModel):
    term: str
    measure: str
    value: JsonNumber
    hits: int
    query: str = Field(description="The query that finds it.")


class ScoreRow(BaseModel):
    a: str
    b: str
    measure: str
    value: JsonNumber
    note: str
    support: int | None = Field(description="The smallest count that the score rests on.")


class StepRow(BaseModel):
    kind: str
    text: str
    value: int | JsonNumber
    query: str = Field(description="The query that was counted, unless it is too long.")


class ConceptRow(BaseModel):
    id: str
    label: str
    definition: str


class ExplanationRow(ScoreRow):
    steps: list[StepRow]
    paths: list[list[ConceptRow]] = Field(description="From each term up to the subsumer that won.")


class MeasureRow(BaseModel):
    name: str
    title: str
    range: str
    direction: str
    meaning: str
    distance: bool = Field(description="Whether less means closer.")
    symmetric: bool
    default: bool
    worst: JsonNumber = Field(description="The score of terms that never meet, if that is fixed.")


class Reply(BaseModel):
    provenance: dict[str, Any] = Field(description="What is needed to get the same answer again.")


RowModel = TypeVar("RowModel", bound=BaseModel)


class RowsReply(Reply, Generic[RowModel]):
    rows: list[RowModel]


class InfoReply(Reply):
    searchable: bool
    positions: bool = Field(description="Whether it has n-grams, collocates and neighbours.")
    text: bool = Field(description="Whether it has concordances.")
    units: list[str]
    fields: list[str]
    measures: list[MeasureRow]


class SearchReply(RowsReply[SearchRow]):
    query: str
    hits: int = Field(description="The exact count, in the unit.")
    documents: int = Field(description="How many documents hold a hit.")
    suggestion: str | None
    unknown: list[str] = Field(description="The query's words that are in no document.")


class MatrixReply(Reply):
    terms: list[str]
    values: list[list[JsonNumber]]
    never_meet: list[list[bool]] = Field(description="Where a joint count of 0 gave the value.")
    notes: list[str]
