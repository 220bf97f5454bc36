import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from corpus_engine import Index
from measures import Ontology
from measures.web import schemas, serving


def test_counts_come_in_order_with_the_reading_of_each_query(client, pets):
    reply = client.get("/api/count", params={"q": ["Dog -cat", '"hot dog"', "unicorn"]}).json()
    assert [(row["query"], row["hits"], row["total"]) for row in reply["rows"]] == [
        ("dog AND NOT cat", 24, 27),
        ("hot_dog", 1, 27),
        ("unicorn", 0, 27),
    ]
    assert reply["provenance"]["fingerprint"] == pets.fingerprint


def test_a_batch_takes_literal_terms_and_a_unit(client):
    batch = {"queries": ["dog OR cat", ["dog OR cat"], ["dog", "cat"], "the"]}
    assert [r["hits"] for r in client.post("/api/count", json=batch).json()["rows"]] == [
        26,
        0,
        1,
        25,
    ]
    tokens = client.post("/api/count", json={**batch, "unit": "passage:1"}).json()["rows"]
    assert [row["hits"] for row in tokens] == [27, 0, 0, 26]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("count?q=dog&q=(cat", "query 2: bad query at character 1"),
        ("count?q=dog&unit=page", "not a unit"),
        ("search", "q is missing"),
        ("search?q=dog&limit=101", "limit"),
        ("score?a=dog&b=cat&measure=best", "not a measure"),
        ("score?a=dog&b=cat&forms=all", "cannot be all"),
        ("search?q=dog&offset=x", "offset must be a whole number"),
        ("search?q=dog&slice=year=1900", 'no field "year"'),
        ("trend?q=dog&by=year", 'no field "year"'),
        ("concordance?q=dog&sort=up", "sort must be 'left' or 'right'"),
        ("concordance?q=dog&limit=0", "limit must be at least 1"),
        ("collocates?term=dog&measure=nwd", "does not rank collocates"),
        ("matrix?text=,&measure=pmi", "give 1 to 60 terms, not 0"),
    ],
)
def test_a_bad_request_names_its_cause(client, path, cause):
    reply = client.get(f"/api/{path}")
    assert reply.status_code == 400 and cause in reply.json()["error"]


def test_search_gives_the_exact_count_and_highlights_in_code_points(client):
    reply = client.get("/api/search", params={"q": "dog cat"}).json()
    (hit,) = reply["rows"]
    assert (reply["hits"], hit["id"]) == (1, "pets")
    assert [hit["snippet"][start:end] for start, end in hit["highlights"]] == ["dog", "cat"]


def test_a_batch_of_scores_is_strict_json_and_survives_an_unknown_word(client):
    pairs = [["dog", "cat"], ["zebra", "cat"], ["qqqq", "cat"]]
    rows = client.post("/api/score", json={"pairs": pairs, "measures": ["pmi"]}).json()["rows"]
    assert [row["value"] for row in rows] == [pytest.approx(math.log2(27 / 50)), "-inf", None]
    assert "qqqq" in rows[2]["note"]


def test_a_request_may_choose_how_terms_are_counted(client):
    asked = {"a": "dogs", "b": "cat", "measure": "jaccard"}
    exact, stemmed = (
        client.get("/api/score", params={**asked, "forms": forms}).json()["rows"][0]["value"]
        for forms in ("exact", "stemmed")
    )
    assert (exact, stemmed) == (None, pytest.approx(1 / 26))


def test_an_explanation_has_the_paths_in_the_servers_own_taxonomy():
    taxonomy = Ontology.from_pairs([("pug", "dog"), ("dog", "pet"), ("cat", "pet")])
    index = Index.from_texts(["pug pet", "cat pet", "pet", "other"])
    with serving(index, ontology=taxonomy) as url:
        reply = httpx.get(f"{url}/api/explain?a=pug&b=cat&measure=resnik-ir", trust_env=False)
    (row,) = reply.json()["rows"]
    labels = [[concept["label"] for concept in path] for path in row["paths"]]
    assert labels == [["pug", "dog", "pet"], ["cat", "pet"]]
    assert row["value"] == pytest.approx(math.log2(4 / 3))


def test_a_matrix_keeps_its_order_and_marks_what_has_no_answer(client):
    asked = {"terms": ["dog", "qqqq", "cat"], "measure": "jaccard"}
    reply = client.post("/api/matrix", json=asked).json()
    both = pytest.approx(1 / 26)
    assert reply["terms"] == asked["terms"]
    assert reply["values"] == [[1, None, both], [None] * 3, [both, None, 1]]
    assert "qqqq" in reply["notes"][0]


def test_the_openapi_examples_are_requests_that_work(client):
    described = client.get("/openapi.json").json()
    routes = ("info", "count", "search", "score", "explain", "matrix")
    routes += ("fields", "trend", "ngrams", "concordance", "collocates", "neighbours")
    expected = {*(f"/api/{route}" for route in routes), "/customsearch/v1", "/v7.0/search"}
    assert set(described["paths"]) == expected
    for route, name in (("count", "Count"), ("score", "Score"), ("matrix", "Matrix")):
        fields = described["components"]["schemas"][f"{name}Batch"]["properties"]
        body = {key: field["examples"][0] for key, field in fields.items() if "examples" in field}
        assert client.post(f"/api/{route}", json=body).status_code == 200


def test_eight_clients_at_once_each_get_their_own_answers(base_url):
    def work(number):
        with httpx.Client(base_url=base_url, trust_env=False, timeout=60) as client:
            for turn in range(8):
                n = (number * 3 + turn) % 23
                unit = f"passage:{6 + number}"
                counted = client.get(
                    "/api/count", params={"q": [f"walk {n}", "walk"], "unit": unit}
                )
                assert [row["hits"] for row in counted.json()["rows"]] == [1, 23]
                found = client.get("/api/search", params={"q": f"dog {n}"}).json()
                assert [hit["id"] for hit in found["rows"]] == [f"n{n}"]
                asked = {"a": str(n), "b": "dog", "measure": ["jaccard", "jcn-cic"]}
                row = client.get("/api/score", params=asked).json()["rows"][0]
                assert (row["a"], row["value"]) == (str(n), pytest.approx(1 / 25))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def rows(client, route, *columns, **parameters):
    reply = client.get(f"/api/{route}", params=parameters).json()
    return [tuple(row[column] for column in columns) for row in reply["rows"]]


@pytest.mark.parametrize(
    ("path", "model"),
    [
        ("count?q=war", schemas.RowsReply[schemas.HitCountRow]),
        ("trend?q=war&by=year", schemas.RowsReply[schemas.TrendRow]),
        ("search?q=war", schemas.SearchReply),
        ("ngrams?q=war", schemas.RowsReply[schemas.NgramRow]),
        ("concordance?q=war", schemas.RowsReply[schemas.ConcordanceRow]),
        ("collocates?term=war", schemas.RowsReply[schemas.CollocateRow]),
        ("neighbours?term=war&measure=npmi", schemas.RowsReply[schemas.NeighbourRow]),
        ("score?a=war&b=peace&measure=npmi", schemas.RowsReply[schemas.ScoreRow]),
        ("explain?a=war&b=peace&measure=npmi,wup", schemas.RowsReply[schemas.ExplanationRow]),
        ("matrix?text=war,peace&measure=npmi", schemas.MatrixReply),
    ],
)
def test_each_reply_is_as_described_and_can_be_downloaded(speeches, path, model):
    reply = speeches.get(f"/api/{path}").json()
    assert model.model_validate(reply).model_dump(mode="json") == reply
    download = speeches.get(f"/api/{path}&format=tsv")
    header, *lines = download.content.decode("utf-8-sig").splitlines()
    assert "attachment" in download.headers["content-disposition"]
    assert lines and {line.count("\t") for line in lines} == {header.count("\t")}


def test_text_stays_text_in_a_spreadsheet(speeches):
    download = speeches.get("/api/concordance?q=peace&slice=year=2000&format=tsv").content
    assert download.startswith(b"\xef\xbb\xbf")
    assert download.decode().splitlines()[1].endswith("\tPeace\t'=SUM(A1) café")


def test_info_explains_each_measure_and_names_the_fields(speeches):
    info = speeches.get("/api/info").json()
    nwd = next(each for each in info["measures"] if each["name"] == "nwd")
    assert (nwd["title"], nwd["direction"]) == ("Normalized Web Distance", "lower is closer")
    assert info["fields"] == ["year", "party", "site"]
    assert rows(speeches, "fields", "examples")[:2] == [
        (["year=1900..2000"],),
        (["party=Whig", 'party="Tory, Old"'],),
    ]


def test_each_row_of_a_trend_names_the_slice_that_gives_its_count(speeches):
    asked = {"q": "war", "unit": "passage:1"}
    found = rows(
        speeches, "trend", "value", "hits", "slice", by="party", slice="year=1900", **asked
    )
    assert [row[:2] for row in found] == [("Tory, Old", 2), ("Whig", 1)]
    for _, hits, part in found:
        assert rows(speeches, "count", "hits", slice=part, **asked) == [(hits,)]


def test_a_trend_gives_no_slice_for_a_site_whose_slice_would_add_its_subdomains():
    pages = [{"url": f"https://{host}/", "text": "dog"} for host in ("a.org", "x.a.org", "b.org")]
    with (
        serving(Index.from_texts(pages)) as url,
        httpx.Client(base_url=url, trust_env=False) as api,
    ):
        found = dict(rows(api, "trend", "value", "slice", q="dog", by="site"))
    assert found == {"a.org": None, "b.org": "site=b.org", "x.a.org": "site=x.a.org"}


def test_a_trend_gives_no_slice_for_a_month_whose_slice_would_add_its_days():
    pages = [{"date": date, "text": "dog"} for date in ("2020-01", "2020-01-05", "2020-02")]
    with (
        serving(Index.from_texts(pages, fields=["date"])) as url,
        httpx.Client(base_url=url, trust_env=False) as api,
    ):
        found = [part for (part,) in rows(api, "trend", "slice", q="dog", by="date")]
    assert found == [None, "date=2020-01-05", "date=2020-02"]


def test_the_fillers_of_a_pattern_lead_to_their_lines(speeches):
    fillers = rows(speeches, "ngrams", "ngram", "occurrences", "query", q='"such as *"')
    assert [row[:2] for row in fillers] == [("such as figs", 2), ("such as pears", 1)]
    lines = rows(speeches, "concordance", "left", "match", q=fillers[1][2], window=1)
    assert lines == [("Fruits", "such as pears")]


def test_collocates_count_the_words_in_the_window(speeches):
    found = rows(speeches, "collocates", "word", "joint", "hits", term="as", window=1)
    assert found == [("such", 3, 3), ("figs", 2, 2), ("pears", 1, 1)]


@pytest.mark.parametrize("route", ["search", "concordance"])
def test_a_row_from_a_slice_has_the_number_of_its_documents_page(speeches, route):
    assert rows(speeches, route, "number", q="war", slice="year=1950") == [(2,)]


def test_a_documents_page_marks_the_matches_and_singles_out_one(speeches):
    page = speeches.get("/documents/1", params={"q": "war OR plums", "at": 1}).text
    assert '<mark>War</mark>, <mark id="match">war</mark>! ' in page and "<mark>plums" in page
    assert "<title>Document " in page and '<a href="https://example.org/2">' in page


@pytest.mark.parametrize(
    ("pasted", "terms"),
    [
        ("hot dog\tcat\tzebra", ["hot dog", "cat", "zebra"]),
        ("dog\tcat\r\nzebra\twalk\r\n", ["dog", "cat", "zebra", "walk"]),
        ("Washington, D.C.\ncat", ["Washington, D.C.", "cat"]),
        ("dog, cat, dog", ["dog", "cat"]),
    ],
)
def test_pasted_cells_stay_as_they_were(client, pasted, terms):
    reply = client.get("/api/matrix", params={"text": pasted, "measure": "npmi"})
    assert reply.json()["terms"] == terms


def test_a_matrix_marks_the_pairs_that_never_meet(client):
    reply = client.get("/api/matrix?text=dog,cat,zebra&measure=npmi").json()
    assert reply["never_meet"] == [[False, False, True], [False, False, True], [True, True, False]]


def test_a_table_of_counts_gives_one_answer_in_its_score_and_its_working():
    asked = {"a": "terrier", "b": "chihuahua", "measure": "all"}
    with (
        serving(Path(__file__).parents[2] / "cases" / "bing-2009-counts.tsv") as url,
        httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
    ):
        scores = dict(rows(client, "score", "measure", "value", **asked))
        for measure, value in scores.items():
            [(explained, steps)] = rows(
                client, "explain", "value", "steps", **asked | {"measure": measure}
            )
            results = [s["text"].split(" = ")[-1] for s in steps if s["kind"] == "formula"]
            assert explained == value
            assert list(map(float, results)) == pytest.approx([value] if value else [], rel=1e-4)
    assert scores["jcn-cic"] is None and scores["path"] == 1 / 5  # Four links, by way of dog.


def test_a_trend_with_too_many_rows_is_refused(speeches, monkeypatch):
    monkeypatch.setattr(schemas, "MOST_TREND_ROWS", 5)
    assert speeches.get("/api/trend?q=war&by=year").status_code == 200
    assert "6 rows are past the limit" in speeches.get("/api/trend?q=war&q=peace&by=year").text
