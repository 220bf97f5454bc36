import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_engine import QueryError, tokens
from corpus_engine.analysis import DEFAULT_RULE, TokenRule
from corpus_engine.query import spell
from measures.web.dialects import BING, GOOGLE


def google_query(text):
    return GOOGLE.read(text, DEFAULT_RULE)


def bing_query(text):
    return BING.read(text, DEFAULT_RULE)


@pytest.mark.parametrize("read", [google_query, bing_query])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('+dog +"hot dog"', "dog AND hot_dog"),
        ('dog -cat -"hot dog"', "dog AND NOT cat AND NOT hot_dog"),
        ("dog | cat||fox", "dog OR cat OR fox"),
        ("dog & cat && AT&T", "dog AND cat AND at_t"),
        ('"big dog', "big_dog"),
        ("(dog OR cat", "dog OR cat"),
        ("dog) () OR", "dog"),
        ("what is a dog? - a pet!", "what AND is AND a AND dog AND a AND pet"),
        ("~dog intext:cat inbody:fox", "dog AND cat AND fox"),
        ("e-mail C++ 10:30", "e_mail AND c++ AND 10_30"),
        ("dog AROUND(3) cat", "dog NEAR/3 cat"),
        ('"dog" near:3 "cat"', "dog NEAR/3 cat"),
        ('"rock AND roll" NEAR', "rock_and_roll AND near"),
        ("dog OR cat NOT fox", "(dog OR cat) AND NOT fox"),
        ('dog -"" cat', "dog AND cat"),
        ("fox -(dog | cat)", "fox AND NOT (dog OR cat)"),
        ("dog -'cat' -#pets -$5", "dog AND NOT cat AND NOT pets AND NOT 5"),
        ("dog –cat", "dog AND NOT cat"),
        ('noalter:dog norelax:"hot dog" -intext:cat', "dog AND hot_dog AND NOT cat"),
        ('"fruits such as *" astro*', "fruits_such_as_* AND astro*"),
        ('"hot|cold dog" "dog | the site"', "[hot|cold]_dog AND dog_the_site"),
        ('"hot dog" AROUND(2) (bun OR roll)', "hot_dog NEAR/2 (bun OR roll)"),
        ("dog ONEAR/2 cat fox", "dog ONEAR/2 cat AND fox"),
        ("Alien: ORANGE wait... 3.14", "alien AND orange AND wait AND 3_14"),
    ],
)
def test_a_query_is_read_as_its_writer_meant(read, written, meant):
    assert spell(read(written)) == meant


def test_each_service_keeps_its_own_precedence():
    assert spell(google_query("a b OR c AND d")) == "a AND (b OR c) AND d"
    assert spell(bing_query("a b OR c d")) == "(a AND b) OR (c AND d)"


@pytest.mark.parametrize(
    "written",
    [
        *(
            "-intitle:dog",
            "allintitle: dog",
            "instreamset:(title):dog",
            "altloc:en-us",
            "more:pagemap",
        ),
        *(
            "dog 2000..2010",
            "$50..$100",
            "dog 2000..",
            "site:example.org/dogs",
            "site: example.org",
        ),
        *("a * dog", "d*g", "a AROUND(2) b AROUND(2) c", "dog near:2 site:a.org", "(" * 2000),
    ],
)
def test_what_cannot_be_honoured_is_refused(written):
    with pytest.raises(QueryError):
        google_query(written)


def test_a_query_is_read_by_the_sources_own_rule():
    rule = TokenRule(keep_case=True, pretokenized=True)
    assert spell(GOOGLE.read('+New_York "a B"', rule), rule) == "New_York AND a␣B"


@given(
    st.lists(st.sampled_from([*'ab"()&+-~?^[ ', " | ", " : ", " OR ", " AND ", " NOT "])).map(
        "".join
    )
)
def test_any_punctuation_gives_a_query_that_our_parser_accepts(written):
    for rewritten in filter(None, (google_query(written), bing_query(written))):
        assert spell(spell(rewritten)) == spell(rewritten)
        assert set(tokens(spell(rewritten))) <= {*tokens(written), "and", "or", "not"}
