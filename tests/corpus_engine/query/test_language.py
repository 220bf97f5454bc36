from itertools import product
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from whoosh import query as whoosh

from corpus_engine import Index, QueryError
from corpus_engine.analysis import DEFAULT_RULE, RULE_1, TokenRule
from corpus_engine.query import as_tree, equivalence_key, parse, spell, spell_many, spelling, tree
from corpus_engine.query.parser import MAX_DEPTH, MAX_LENGTH
from corpus_engine.search import search
from tests.locations import case_rows
from tests.queries import all_queries
from tests.scan import Scan
from tests.small_corpora import texts


@pytest.fixture(scope="module")
def index(case_texts):
    return Index.from_texts(case_texts)


@pytest.mark.parametrize("case", case_rows("queries.tsv"), ids=lambda case: case["why"])
def test_every_listed_query(index, case):
    if case["hits"] == "error":
        with pytest.raises(QueryError, match=r"at character \d+"):
            index.count(case["query"])
    else:
        assert index.count(case["query"]) == int(case["hits"])


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('"Hot Dog" -mustard', "hot_dog AND NOT mustard"),
        ("a OR b c", "(a OR b) AND c"),
        ("a OR b AND c", "a OR (b AND c)"),
        ("E-mail Astro*", "e_mail AND astro*"),
        ('"Fruits such as *"', "fruits_such_as_*"),
        ('"vitamin c|D astro*"', "vitamin_[c|d]_astro*"),
        ('"*"', "[*]"),
        ('"cat|dog"', "cat OR dog"),
        ('"*, * and other *"', "*_*_and_other_*"),
        ('"hot dog" ONEAR/3 (a OR "b *")', "hot_dog ONEAR/3 (a OR b_*)"),
        ("dog –cat —cow −hen", "dog AND NOT cat AND NOT cow AND NOT hen"),
        ("dog–cat", "dog_cat"),
        ("dog AROUND(5) cat", "dog NEAR/5 cat"),
        ("dog around(5) cat", "dog NEAR/5 cat"),
        ("dog Onear/5 cat", "dog ONEAR/5 cat"),
        ("»hot dog« ‹a b› 「c d」 ＂e f＂", "hot_dog AND a_b AND c_d AND e_f"),
        ('"he said «hi» there"', "he_said_hi_there"),
        ("（a OR b） c＊", "(a OR b) AND c*"),
        ("rock 'n' roll", "rock AND n AND roll"),
        ("XOR gate", "xor AND gate"),
        ("surgical N95 mask", "surgical AND n95 AND mask"),
        (("rock AND roll", frozenset(["b", "a"])), "rock_and_roll AND (a OR b)"),
    ],
)
def test_a_query_has_one_spelling(query, expected):
    assert spell(query) == expected


@given(texts, all_queries)
def test_a_spelling_and_a_key_mean_what_the_query_means(documents, query):
    scan = Scan(documents)
    assert scan.count(spell(query)) == scan.count(equivalence_key(query)) == scan.count(query)


@given(all_queries)
def test_a_query_comes_back_whole_from_whoosh_s_objects(query):
    assert isinstance(parse(query), whoosh.Query)
    assert as_tree(parse(query)) == as_tree(query)


RULES = [RULE_1, DEFAULT_RULE, TokenRule(keep_case=True), TokenRule(2, True, True)]
PIECES = [
    "a",
    "AND",
    "NOT",
    "NEAR",
    "XOR",
    "near/",
    "W/",
    "3",
    "é",
    "東",
    *"\\()[]*|␣_-–\"«'~:!?#+",
]
odd_texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join)


@settings(max_examples=500)
@given(st.sampled_from(RULES), st.lists(odd_texts, min_size=3, max_size=3))
def test_any_token_s_spelling_parses_back(rule, found):
    a, b, c = (tree.Word([*rule.tokens(text), "x"][0]) for text in found)
    pattern = tree.Pattern(((a,), (), tuple(dict.fromkeys((b, c)))))
    query = tree.And((a, b, c, tree.Near(tree.Phrase((a.text, b.text)), pattern, 2), tree.Not(a)))
    assert as_tree(spell(query, rule), rule) == query


def test_a_pretokenized_spelling_tells_a_token_from_a_phrase():
    rule = TokenRule(pretokenized=True)
    assert as_tree("New_York", rule) == tree.Word("new_york")
    assert spell_many(["New_York", '"New York"', ("new york",), "new_y*"], rule) == [
        "new_york",
        "new␣york",
        "new␣york",
        "new_y*",
    ]


@pytest.mark.parametrize(
    "query",
    [
        *(f"dog {operator} cat" for operator in ["W/5", "w/s", "PRE/2", "/5", "<2>", "near:5"]),
        *(f"dog {operator} cat" for operator in ["ADJ", "ADJ3", "NEAR5", "XOR", "BUT NOT", "*"]),
        *(f"dog {operator} cat" for operator in ["NEAR", "ONEAR", "NEAR/0", "near/x", "NEAR(5)"]),
        *("'hot dog'", "‘hot dog’", "``hot dog''", "a -'b c'", "«hot dog", "dog – cat", "a --b"),
        *("#uw5(a b)", "near(a b)", "TS=(a)", "TITLE-ABS-KEY(a)", "1990..2000", "dog$", "a|b"),
        *('"a | b"', '"a|*"', '"new_york|paris"', "new_york|paris", '"*ing"', '"a*b"', '"a **"'),
        *("a NEAR/2 b NEAR/2 c", "a NEAR/2 (b c)", "a NEAR/2 -b", "(a NEAR/2 b) NEAR/2 c"),
    ],
)
def test_other_engines_syntax_and_unsupported_shapes_are_refused(query):
    with pytest.raises(QueryError, match="bad query at character"):
        parse(query)


def test_a_visitor_refuses_the_operators_that_it_lacks():
    class Words(tree.Visitor):
        def word(self, node):
            return node.text

    assert Words().visit(as_tree("Dog")) == "dog"
    with pytest.raises(QueryError, match="it has no ONEAR"):
        Words().visit(as_tree("a ONEAR/2 b"))


def test_the_leaves_of_a_query_and_its_words_replaced():
    query = as_tree('a -(b -"c a|d") NOT e NEAR/2 a')
    assert [*map(spell, tree.leaves(query))] == ["a", "c_[a|d]"]
    replaced = tree.replace_words(query, {"a": "z"})
    assert spell(replaced) == "z AND NOT (b AND NOT c_[z|d]) AND NOT e NEAR/2 z"


GAPS = ["", " ", " AND ", " OR ", "NOT ", " -", " NEAR/2 ", *'"()*_#:W9é|-', "++", "\xad", "\u0301"]


@settings(max_examples=200)
@given(
    st.lists(st.lists(st.sampled_from(GAPS), max_size=2).map("".join), min_size=2, max_size=4),
    st.sampled_from(RULES),
)
def test_queries_of_one_shape_are_counted_and_spelled_in_a_batch_as_they_are_alone(gaps, rule):
    documents = ["c++ c c3 ab", "c3 ab w9 c", "ab c# w0x", "c é cé c c"]
    batch = [
        "".join(gap + word for gap, word in zip(gaps, [*words, ""], strict=True))
        for words in product(
            ["c", "c3", "Ab", "w0x", "É", "東"][: 8 - len(gaps)], repeat=len(gaps) - 1
        )
    ] * 4
    index = Index.from_texts(documents, token_rule=rule)
    try:
        expected = Scan(documents, rule=rule).count_many(batch)
    except QueryError:
        with pytest.raises(QueryError):
            index.count_many(batch)
        with pytest.raises(QueryError, match=r"^query \d+: bad query"):
            spell_many(batch, rule)
    else:
        assert index.count_many(batch) == expected
        with patch.object(spelling, "MANY_QUERIES", 1):
            assert spell_many(batch, rule) == [spell(query, rule) for query in batch]


def test_an_error_points_at_the_place():
    with pytest.raises(QueryError, match=r"character 9 \(cat AND ▸\(dog\): this bracket is never"):
        parse("cat AND (dog")


def test_nesting_up_to_the_limit_is_counted_spelled_and_searched():
    pairs = MAX_DEPTH // 2
    query, index = "dog (cat OR " * pairs + "dog" + ")" * pairs, Index.from_texts(["dog", "cat"])
    assert index.count_many([query, spell(query), equivalence_key(query)]) == [1, 1, 1]
    assert search(index, query.replace("dog", "dgo")).suggestion == spell(query)


def test_operators_count_as_levels_of_nesting():
    with pytest.raises(QueryError, match="past the limit"):
        parse("(a b OR c AND " * MAX_DEPTH + "a" + ")" * MAX_DEPTH)


@pytest.mark.parametrize(
    "query", ["(" * 5000 + "a", "NOT " * 5000 + "a", "a " * MAX_LENGTH, f'"{"* " * 65}"'], ids=len
)
def test_a_query_past_a_limit_is_refused(query):
    with pytest.raises(QueryError, match="past the limit"):
        parse(query)


def test_whoosh_query_objects_are_counted():
    index = Index.from_texts(["hot dog", "dog hot", "cat"])
    both = whoosh.Term("text", "dog") & whoosh.Not(whoosh.Phrase("text", ["hot", "dog"]))
    assert index.count(both) == 1


@pytest.mark.parametrize(
    "query",
    [
        whoosh.Term("title", "dog"),
        whoosh.Term("text", "Dog"),
        whoosh.FuzzyTerm("text", "dog"),
        whoosh.Phrase("text", ["a", "b"], slop=2),
        whoosh.And([]),
        whoosh.SpanNear2([whoosh.Term("text", "a")] * 3),
        whoosh.Sequence([whoosh.Term("text", "a"), whoosh.Phrase("text", ["a", "b"])]),
        (),
        ("dog", ["cat"]),
        ("dog", "?"),
        ["dog"],
        None,
    ],
    ids=repr,
)
def test_what_the_language_cannot_say_is_refused(index, query):
    with pytest.raises(QueryError):
        index.count(query)


def test_a_lone_string_is_not_a_batch(index):
    with pytest.raises(QueryError, match="expected a list"):
        index.count_many("dog")


def test_a_new_boolean_operator_is_walked_with_no_more_code():
    class Xor(tree.Boolean):
        pass

    dog, cat = tree.Word("dog"), tree.Word("cat")
    assert list(tree.leaves(Xor((dog, tree.Not(cat))))) == [dog]
    assert Xor((dog, cat)) != tree.And((dog, cat)) != tree.Or((dog, cat))
