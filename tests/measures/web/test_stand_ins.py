import json

import httplib2
import httpx
import pytest
from googleapiclient.discovery import build
from googleapiclient.discovery_cache import get_static_doc
from googleapiclient.errors import HttpError

from corpus_engine import Index
from measures.web import serving


@pytest.fixture(scope="module")
def google(base_url):
    with build(
        "customsearch",
        "v1",
        developerKey="any",
        static_discovery=True,
        client_options={"api_endpoint": base_url},
        http=httplib2.Http(proxy_info=None),
    ) as service:
        yield lambda **parameters: service.cse().list(cx="any", **parameters).execute()


@pytest.fixture
def bing(client):
    return lambda **parameters: client.get("/v7.0/search", params=parameters)


def test_googles_client_gets_the_count_as_a_string_and_marked_snippets(google):
    reply = google(q='+"hot dog"')
    assert reply["searchInformation"]["totalResults"] == "1"
    (item,) = reply["items"]
    assert (item["link"], item["displayLink"]) == ("https://example.org/hot", "example.org")
    assert (item["snippet"], item["htmlSnippet"]) == ("A hot dog stand.", "A <b>hot dog</b> stand.")


def test_every_field_is_in_googles_own_description_with_that_type(google):
    schemas = json.loads(get_static_doc("customsearch", "v1"))["schemas"]
    types = {"string": str, "integer": int, "number": float, "array": list, "object": dict}

    def check(value, schema):
        schema = schemas.get(schema.get("$ref"), schema)
        assert isinstance(value, types[schema["type"]])
        if isinstance(value, list):
            for item in value:
                check(item, schema["items"])
        elif "properties" in schema:
            for name, item in value.items():
                check(item, schema["properties"][name])

    check(google(q="dog", start=11), schemas["Search"])
    check(google(q="zebraa"), schemas["Search"])


def test_following_next_page_visits_every_hit_once(google):
    links, pages = [], {"nextPage": [{"startIndex": 1}]}
    while "nextPage" in pages:
        reply = google(q="dog", start=pages["nextPage"][0]["startIndex"])
        links += [item["link"] for item in reply["items"]]
        pages = reply["queries"]
    assert len(links) == len(set(links)) == 25
    assert pages["previousPage"][0]["startIndex"] == 11


def test_google_leaves_out_items_when_nothing_matches(google):
    reply = google(q="zebraa")
    assert "items" not in reply and reply["searchInformation"]["totalResults"] == "0"
    assert reply["spelling"]["correctedQuery"] == "zebra"
    assert "items" not in google(q="?!")


@pytest.mark.parametrize(
    ("parameters", "count"),
    [
        ({"q": "dog", "exactTerms": "hot dog"}, "1"),
        ({"exactTerms": '"hot * stand"'}, "1"),
        ({"q": "dog", "excludeTerms": "walk"}, "2"),
        ({"q": "dog", "orTerms": "cat stand zebra"}, "2"),
        ({"orTerms": '"hot dog" OR (feline) -'}, "2"),
        ({"q": "cat OR zebra", "hq": "feline"}, "1"),
    ],
)
def test_googles_extra_terms_narrow_the_count(google, parameters, count):
    assert google(**parameters)["searchInformation"]["totalResults"] == count


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ({}, "q is missing"),
        ({"q": "dog", "num": 11}, "num"),
        ({"q": "dog", "start": 92}, "first 100"),
        ({"q": "dog", "cr": "countryNZ"}, "cr is not"),
        ({"q": "dog", "sort": "date:r:20100101:20101231"}, "sort is not"),
        ({"q": "dog", "lr": "lang_ja"}, "lr=lang_ja"),
        ({"q": "dog 2000..2010"}, "2000..2010"),
        ({"q": "dog OR site:example.org"}, "whole query"),
    ],
)
def test_googles_client_understands_the_errors(google, parameters, reason):
    with pytest.raises(HttpError) as raised:
        google(**parameters)
    assert raised.value.status_code == 400 and reason in raised.value.reason
    assert json.loads(raised.value.content)["error"]["status"] == "INVALID_ARGUMENT"


def test_a_document_with_no_web_address_links_to_a_page_here(google, client, base_url):
    (item,) = google(q="zebra")["items"]
    assert item["link"].startswith(base_url)
    page = client.get(item["link"])
    assert page.status_code == 200 and "&amp; a zebra" in page.text
    assert "<img src=x" not in page.text + item["htmlTitle"] + item["htmlSnippet"]
    assert 'href="javascript' not in page.text


def test_bing_counts_and_pages(bing, client):
    pages = [bing(q="dog", count=20, offset=at).json()["webPages"] for at in (0, 20)]
    assert [page["totalEstimatedMatches"] for page in pages] == [25, 25]
    assert len({found["url"] for page in pages for found in page["value"]}) == 25
    assert (
        client.get("/bing/v7.0/search?q=dog+cat").json()["webPages"]["value"][0]["name"] == "Pets"
    )


@pytest.mark.parametrize(
    ("options", "snippet"),
    [
        ({}, "A hot dog stand."),
        ({"textDecorations": "True"}, "A \ue000hot\ue001 dog stand."),
        ({"textDecorations": "true", "textFormat": "HTML"}, "A <b>hot</b> dog stand."),
    ],
)
def test_bing_decorates_only_when_asked(bing, options, snippet):
    assert bing(q="hot", **options).json()["webPages"]["value"][0]["snippet"] == snippet


def test_bing_leaves_out_web_pages_when_there_are_none_or_none_are_wanted(bing):
    assert bing(q="qqqqqq").json() == {
        "_type": "SearchResponse",
        "queryContext": {"originalQuery": "qqqqqq"},
        "rankingResponse": {},
    }
    assert "webPages" not in bing(q="dog", responseFilter="News").json()
    assert "webPages" in bing(q="dog", responseFilter="-images").json()


@pytest.mark.parametrize(
    ("parameters", "code", "name"),
    [({}, "ParameterMissing", "q"), ({"q": "dog", "count": "x"}, "ParameterInvalidValue", "count")],
)
def test_bings_errors_name_the_parameter(bing, parameters, code, name):
    reply = bing(**parameters)
    (error,) = reply.json()["errors"]
    assert (reply.status_code, reply.json()["_type"]) == (400, "ErrorResponse")
    assert (error["code"], error["subCode"], error["parameter"]) == ("InvalidRequest", code, name)


def test_a_table_of_counts_is_served_and_a_gap_is_never_zero(tmp_path):
    table = tmp_path / "counts.tsv"
    table.write_text("query\thits\ttotal\ndog AND cat\t7\t100\n", encoding="utf-8")
    with serving(table) as url, httpx.Client(base_url=url, trust_env=False) as client:
        assert client.get("/v7.0/search?q=cat+dog").json()["webPages"]["totalEstimatedMatches"] == 7
        assert client.get("/v7.0/search?q=fox").status_code == 400
        assert client.get("/v7.0/search?q=cat+dog+site:a.org").status_code == 400
        (row,) = client.get("/api/count?q=fox").json()["rows"]
        assert row["hits"] is None and row["note"]
        assert client.get("/api/search?q=fox").status_code == 400


def test_every_parameter_in_googles_own_description_is_applied_harmless_or_refused(client):
    described = json.loads(get_static_doc("customsearch", "v1"))
    names = set(described["resources"]["cse"]["methods"]["list"]["parameters"])
    applied = {"q", "hq", "exactTerms", "excludeTerms", "orTerms", "siteSearch", "siteSearchFilter"}
    harmless = {"c2coff", "cx", "filter", "gl", "googlehost", "hl", "num", "safe", "start"}
    harmless |= {"enableAlternateSearchHandler", "snippetLength"}
    for name in names - applied:
        reply = client.get("/customsearch/v1", params={"q": "dog", name: "1"})
        assert reply.status_code == (200 if name in harmless else 400), name


@pytest.mark.parametrize(
    "path",
    [
        "/v7.0/search?q=dog&freshness=Week",
        "/v7.0/search?q=dog&Freshness=2019-02-01..2019-05-30",
        "/v7.0/search?q=dog&q=cat",
        "/customsearch/v1?q=dog&date_restrict=d1",
        "/customsearch/v1?q=dog&as_sitesearch=example.org",
        "/customsearch/v1?q=dog&cr=countryNZ&cr=",
    ],
)
def test_a_filter_is_refused_however_it_is_spelled(client, path):
    assert client.get(path).status_code == 400


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ('"such as *"', 3),
        ('"as figs|pears" -plums', 2),
        ("noalter:peace", 3),
        ("war site:example.org", 2),
        ("war site:https://OLD.example.org/", 1),
        ("war site:.edu", 1),
        ("war site:ample.org", 0),
        ("peace -site:example.org", 2),
        ("war site:example.org -site:old.example.org", 1),
        ("peace (site:example.edu OR site:example.org OR site:none.net)", 2),
        ("site:example.org", 2),
    ],
)
def test_patterns_and_sites_are_applied(speeches, query, count):
    google, bing = (
        speeches.get(path, params={"q": query}).json()
        for path in ("/customsearch/v1", "/v7.0/search")
    )
    assert google["searchInformation"]["totalResults"] == str(count)
    assert bing.get("webPages", {}).get("totalEstimatedMatches", 0) == count
    assert len(google.get("items", [])) == count


def test_googles_site_search_includes_or_excludes_and_links_to_the_right_page(speeches):
    def links(**asked):
        reply = speeches.get("/customsearch/v1", params={"q": "peace", "lr": "lang_en", **asked})
        return sorted(item["link"].split("/", 3)[3] for item in reply.json()["items"])

    assert links(siteSearch="example.org") == ["1"]
    assert links(siteSearch="example.org", siteSearchFilter="e") == ["3", "documents/3"]


def test_safe_search_is_said_once_to_remove_nothing(caplog):
    with serving(Index.from_texts(["A dog."])) as url:
        httpx.get(f"{url}/customsearch/v1?q=dog&safe=off", trust_env=False)
        assert "safe search" not in caplog.text
        for path in ("/customsearch/v1?q=dog&safe=active", "/v7.0/search?q=dog&safeSearch=Strict"):
            assert httpx.get(url + path, trust_env=False).status_code == 200
    assert caplog.text.count("safe search removes nothing") == 1
