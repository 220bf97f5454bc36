"""The explorer page in a real browser."""

import shutil
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from measures.web import serving

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def visit(browser, base_url):
    """Opens an address. Any script error, or any request to another server, fails the test."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))

    def go(server=base_url, **state):
        page.goto(f"{server}/?{urlencode(state)}")
        expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")
        return page

    yield go
    page.close()
    assert not faults


def state_of(page):
    return {name: values[0] for name, values in parse_qs(urlsplit(page.url).query).items()}


def test_searching_paging_and_going_back_by_keyboard(visit):
    page = visit()
    page.keyboard.type("dog\n")
    expect(page.locator(".tally")).to_contain_text("25 of 27 documents")
    expect(page.locator(".hits li")).to_have_count(10)
    page.get_by_role("link", name="Next").press("Enter")
    expect(page.locator(".pages")).to_contain_text("Page 2 of 3")
    page.keyboard.type("/dog cat\n")
    expect(page.locator("mark")).to_have_text(["dog", "cat"])  # They follow an emoji.
    page.go_back()
    expect(page.locator(".pages")).to_contain_text("Page 2 of 3")
    expect(page.get_by_label("Query")).to_have_value("dog")
    assert state_of(page) == {"view": "search", "q": "dog", "unit": "document", "page": "2"}


def test_a_slip_gets_a_suggestion_and_a_bad_query_its_reason(visit):
    page = visit(q="felinee")
    page.get_by_role("link", name="feline").click()
    expect(page.locator("mark")).to_have_text(["feline"])
    expect(visit(q='"big dog').get_by_role("alert")).to_contain_text("never closed")


def test_two_terms_show_overlap_scores_subsumer_and_meetings(visit):
    page = visit(view="pair", a="dog", b="cat")
    expect(page.locator(".overlap dd")).to_have_text(["25", "1", "2"])
    expect(page.locator(".scores tr", has_text="npmi").first).to_contain_text("−0.1870")
    expect(page.locator(".subsumer")).to_have_text("carnivore")
    expect(page.locator(".tree li")).to_have_text(["canine", "dog", "feline", "cat"])
    expect(page.locator(".hits mark")).to_have_text(["dog", "cat"])
    page.get_by_role("link", name="nwd", exact=True).press("Enter")
    expect(page.locator(".formula")).to_contain_text("nwd =")
    assert state_of(page)["measure"] == "nwd"


def test_the_heat_map_is_walked_with_arrow_keys(visit):
    page = visit(view="matrix", terms="dog\tcat\nqqqq", measure="jaccard")
    expect(page.locator(".heat tbody tr").first.locator("td")).to_have_text(["1.00", "0.04", "–"])
    page.get_by_role("link", name="Download").focus()
    for key in ("Tab", "ArrowDown", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".overlap dd")).to_have_text(["2", "1", "25"])
    assert (state_of(page)["a"], state_of(page)["b"]) == ("cat", "dog")


@pytest.mark.parametrize("view", ["search", "concordance", "pair", "matrix"])
def test_markup_in_documents_and_terms_stays_text(visit, markup, view):
    page = visit(view=view, q="zebra", a=markup, b="zebra", terms=f"{markup}, zebra")
    expect(page.locator("#answer")).to_contain_text(markup)
    assert page.locator("main img").count() == 0


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ('"hot dgo" AND stand', "No document has dgo. Did you mean hot_dog AND stand?"),
        ("cat or dog", "No document has or. Did you mean cat OR dog?"),
        ("dog qqqqqq", "No document has qqqqqq."),
    ],
)
def test_a_count_of_nothing_is_explained(visit, query, advice):
    expect(visit(q=query).locator(".advice")).to_have_text(advice)


@pytest.mark.parametrize(
    ("term", "measure", "hits"),
    [("dog.n.01", "npmi", "25"), ("dogs", "jcn-cic", "25"), ("dogs", "npmi", "0")],
)
def test_two_terms_show_the_hits_of_what_was_scored(visit, term, measure, hits):
    page = visit(view="pair", a=term, b="cat", measure=measure)
    expect(page.locator(".overlap .first dd")).to_have_text(hits)


def test_the_hits_follow_the_servers_word_forms(visit, pets):
    with serving(pets, forms="inflected") as url:
        page = visit(url, view="pair", a="dogs", b="cats", measure="npmi")
        expect(page.locator(".overlap dd")).to_have_text(["25", "1", "2"])
        page.locator(".overlap .both a").click()
        expect(page.locator(".lines mark")).to_have_text(["dog", "cat"])


def test_cells_that_are_not_measurements_stay_off_the_scale(visit):
    page = visit(view="matrix", terms="dog, cat, zebra, qqqq", measure="npmi")
    cells = page.locator(".heat tbody tr").first.locator("td")
    expect(cells).to_have_class(["itself", "measured", "never", "unanswered"])
    expect(page.locator(".legend")).to_contain_text("farthest, −0.19")
    expect(page.locator(".legend")).to_contain_text("never meet")
    expect(page.locator(".notes")).to_contain_text("the corpus never has qqqq")


def test_a_pattern_leads_to_its_lines_and_a_line_to_its_document(visit, speeches_url):
    page = visit(speeches_url, view="pattern", q="such as *")
    expect(page.locator("tbody td:first-child")).to_have_text(["such as figs", "such as pears"])
    page.locator("tbody a").first.click()
    expect(page.locator(".lines .right")).to_have_text([".", "and plums."])
    page.locator(".lines a").last.click()  # Its title is blank.
    expect(page.locator("#match")).to_have_text("such as figs")


def test_a_point_of_a_trend_opens_its_slice(visit, speeches_url):
    page = visit(speeches_url, view="trend", q='war, "war, war"')
    expect(page.locator(".legend .key")).to_have_text(["war", "war_war"])
    page.locator(".chart circle").first.click()
    expect(page.locator(".lines mark")).to_have_text(["War", "War", "war"])
    expect(page.get_by_label("Slice")).to_have_value("year=1900")


def test_two_spellings_of_a_query_are_one_line_of_a_trend(visit, speeches_url):
    page = visit(speeches_url, view="trend", q="war, War")
    expect(page.locator(".chart circle")).to_have_count(3)  # 1900, 1950 and 2000.


def test_a_terms_collocates_are_listed_and_downloaded(visit, speeches_url):
    page = visit(speeches_url, view="term", a="as", window=1, measure="npmi")
    collocates = page.locator(".card", has_text="Collocates")
    expect(collocates.locator("td:first-child")).to_have_text(["such", "figs", "pears"])
    expect(page.locator(".card", has_text="Neighbours")).to_contain_text("higher is closer")
    with page.expect_download() as download:
        collocates.get_by_role("link", name="Download").click()
    lines = Path(download.value.path()).read_text(encoding="utf-8-sig").splitlines()
    assert lines[:2] == ["word\tjoint\thits\tvalue", "such\t3\t3\t14.0"]


def test_what_was_typed_survives_a_change_of_view(visit):
    page = visit(view="matrix")
    page.get_by_label("Terms").fill("dog\ncat")
    page.get_by_role("link", name="Search").click()
    page.get_by_label("Query").fill("zebra")
    page.get_by_role("link", name="Concordance").click()
    expect(page.locator(".lines mark")).to_have_text(["zebra"])
    page.get_by_role("link", name="Two terms").click()
    expect(page.get_by_label("Term", exact=True)).to_have_value("zebra")
    expect(page.get_by_label("Explain")).to_have_value("jcn-cic")
    page.get_by_role("link", name="Heat map").click()
    expect(page.locator(".heat tbody th")).to_have_text(["dog", "cat"])


def test_what_goes_wrong_is_said_in_plain_words(visit, base_url):
    expect(visit(q="dog", page=9).locator(".pages")).to_contain_text("Page 3 of 3")
    page = visit(view="pair", a="dog " * 100, b="cat")
    expect(page.get_by_role("alert")).to_contain_text("at most 300 characters")
    page.route("**/api/**", lambda route: route.abort())
    page.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    page.goto(f"{base_url}/documents/99")
    expect(page.locator("article")).to_have_text("There is no document number 99.")


def test_long_and_right_to_left_text_is_laid_out_as_it_is_read(visit, speeches_url):
    page = visit(speeches_url, q="pears")
    assert page.locator(".hits h3").bounding_box()["height"] < 40
    page = visit(speeches_url, view="concordance", q="שלום")
    before, after = (page.locator(f".lines .{side}").bounding_box() for side in ("left", "right"))
    assert before["x"] > after["x"]


@pytest.mark.parametrize(
    "view", ["search", "concordance", "pattern", "trend", "term", "pair", "matrix"]
)
def test_every_view_fits_a_phone(visit, speeches_url, view):
    terms = "war, peace, figs, pears, plums, fruits, such, and"
    page = visit(speeches_url, view=view, q="war", a="war", b="figs", terms=terms, measure="npmi")
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.get_by_role("alert")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    if view == "matrix":
        page.locator(".scrolls").evaluate("frame => frame.scrollBy(1000, 0)")
        assert page.locator(".heat tbody th").first.bounding_box()["x"] > 0
