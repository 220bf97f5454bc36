import json
import pprint
import random

import numpy as np
import pandas as pd
import pytest

from corpus_engine import InputError
from measures.tasks.topics import as_topics, read_topics
from tests.locations import CASES

PETS, YEARS = ["dog", "cat", "pet", "fur"], ["2007", "word", "term", "june"]
LAYOUTS = {
    "spaces": "dog cat pet fur\n2007 word term june\n",
    "commas": "dog, cat, pet, fur\r\n\r\n2007, word, term, june\r\n",
    "tabs": "dog\tcat\tpet\tfur\n2007\tword\tterm\tjune\n",
    "headed": "words\ndog cat pet fur\n2007 word term june\n",
    "titled": "My model\n\ndog cat pet fur\n2007 word term june\n",
    "scikit-learn": "Topic #0: dog cat pet fur\nTopic #1: 2007 word term june\n",
    "labelled commas": "Topic 1: dog, cat, pet, fur\nTopic 2: 2007, word, term, june\n",
    "mallet": "0\t0.25\tdog cat pet fur \n1\t0.5\t2007 word term june \n",
    "gensim": """(0, '0.4*"dog" + 0.3*"cat" + 0.2*"pet" + 0.1*"fur"')
(1, '0.4*"2007" + 0.3*"word" + 0.2*"term" + 0.1*"june"')""",
    "bertopic": """Topic,Count,Name,Representation
0,31,0_dog_cat,"['dog', 'cat', 'pet', 'fur']"
1,12,1_2007_word,"['2007', 'word', 'term', 'june']"
""",
    "a long log": "Load\ndone\nFit\ndone\n\nTopic 0: dog cat pet fur\nTopic 1: 2007 word term june",
    "captions": "THE TOP 4 WORDS FOR TOPIC #0\ndog cat pet fur\nTop words for topic 1:\n"
    "2007 word term june\n",
    "arrows": "Topic 0 (23.5%) -> dog cat pet fur\nTopic 1 (Years) -> 2007 word term june\n",
    "lettered": "Topic A\ndog cat pet fur\nTopic B\n2007 word term june\n",
    "named": "Pets:\ndog cat pet fur\nYears:\n2007 word term june\n",
    "coded": "T3 dog cat pet fur\nT7 2007 word term june\n",
    "scored": "dog cat pet fur (0.45)\n2007 word term june (0.31)\n",
    "bullets": "- dog cat pet fur\n- 2007 word term june\n",
    "counts": "dog 9 cat 7 pet 7 fur 1\n2007 8 word 4 term 3 june 2\n",
    "mallet's counts": "0\t.5\tdog (9) cat (7) pet (7) fur (1)\n"
    "1\t.5\t2007 (8) word (4) term (3) june (2)\n",
    "ranks": "topic,rank,word\n0,2,cat\n0,1,dog\n0,3,pet\n0,4,fur\n1,4,june\n1,1,2007\n1,2,word\n"
    "1,3,term\n",
    "R, printed": '     Topic 1 Topic 2\n[1,] "dog" "2007"\n[2,] "cat" "word"\n[3,] "pet" "term"\n'
    '[4,] "fur" "june"\n',
    "bertopic, printed": "   Topic  Count   Name\n0  0  31  0_dog_cat_pet_fur\n"
    "1  1  12  1_2007_word_term_june\n",
    "python lists": "['dog', 'cat', 'pet', 'fur']\n['2007', 'word', 'term', 'june']\n",
    "rated": "Study\nDomain;TOPIC;top-5\nwiki;dog cat pet fur;2,5\nnews;2007 word term june;1,5\n",
    "pandas": ",0,1,2,3\n0,dog,cat,pet,fur\n1,2007,word,term,june\n",
    "numbered": "topic,word1,word2,word3,word4\npets,dog,cat,pet,fur\nx,2007,word,term,june\n",
    "R": '"","Topic 1","Topic 2"\n"1","dog","2007"\n"2","cat","word"\n"3","pet","term"\n'
    '"4","fur","june"\n',
    "tidy": "topic,term,beta\n1,fur,.1\n2,2007,.4\n1,dog,.4\n1,cat,.3\n1,pet,.2\n2,word,.3\n"
    "2,term,.2\n2,june,.1\n",
}


@pytest.fixture
def read(tmp_path):
    def from_text(text, columns=None):
        (tmp_path / "topics.txt").write_bytes(text.encode())
        return read_topics(tmp_path / "topics.txt", columns)[0]

    return from_text


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_words(read, layout):
    assert [topic.words for topic in read(LAYOUTS[layout])] == [PETS, YEARS]


@pytest.mark.parametrize(
    ("layout", "labels"),
    [
        ("spaces", ["0", "1"]),
        ("labelled commas", ["Topic 1", "Topic 2"]),
        ("numbered", ["pets", "x"]),
        ("tidy", ["1", "2"]),
    ],
)
def test_topics_keep_their_labels(read, layout, labels):
    assert [topic.label for topic in read(LAYOUTS[layout])] == labels


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("word,term,meaning\nhot dog,bun\n", [["word", "term", "meaning"], ["hot dog", "bun"]]),
        ("dog cat\nsun moon star\n", [["dog", "cat"], ["sun", "moon", "star"]]),
        ("at&amp;t bell phone\nsun moon\n", [["at&amp;t", "bell", "phone"], ["sun", "moon"]]),
        ("0\t0.5\tdog cat \n1\t0.5\tsun moon\n", [["dog", "cat"], ["sun", "moon"]]),
        ("Topic 0\nhot dog 0.4\nbun 0.2\n", [["hot dog", "bun"]]),
        ("june 2007 july 2008\n", [["june", "2007", "july", "2008"]]),
        ("dog\ncat\n", [["dog", "cat"]]),
        ("2007,june,july\n", [["2007", "june", "july"]]),
    ],
)
def test_topics_may_be_uneven_and_hold_phrases_numbers_and_column_names(read, text, words):
    assert [topic.words for topic in read(text)] == words


def test_two_columns_of_lists_must_be_chosen_between(read):
    text = "name\told\tnew\npets\ta b c d\te f g h\n"
    with pytest.raises(InputError, match=r"`columns=\[2\]`"):
        read(text)
    assert read(text, ["new", "name"]) == [("pets", ["e", "f", "g", "h"])]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n", "no topics"),
        ("topic\twords\n", "no rows"),
        ("1\t5\n2\t6\n", "where the words are"),
        ("topic\n0\n1\n", "not their words"),
        ("topic\nTopic 0\nTopic 1\n", "not their words"),
        ("0\t0.25\n1\t0.25\n", "not their words"),
        ("topic,label\n0,pets\n1,sport\n", "where the words are"),
        ("domain\ttopic_id\nwiki\t0\nnews\t1\n", "where the words are"),
        ("topic,term,beta\n1,a,NA\n1,b,0.1\n", "line 2: a has no weight"),
        ("Results\na b c d\ne f g h\n", "line 1: this may be a title"),
        ("a b c\nd e f\n\nFrom the second run\n", "line 4: this may be a title, a note"),
        ("Topic 0: a b c\nTopic 1: d e f\nCoherence Score: 0.45\n", "line 3: this is in no topic"),
        ("Topic 0:\na b c\nTopic 1:\nd e f\ndone in 3s\n", "line 5: this is in no topic"),
        ("Pets,Sky\ndog,sun\ncat,moon\n", "the rows or the columns"),
    ],
)
def test_what_is_not_clearly_topics_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize("file", sorted(CASES.glob("faults/topics*")), ids=lambda file: file.name)
def test_what_tools_print_gives_the_plain_words(file):
    lines = (CASES / "faults/topics-plain.txt").read_text("utf-8").splitlines()
    plain = [line.split() for line in lines]
    expected = [plain[0][:5]] if "tuples" in file.name else plain
    assert [topic.words[:10] for topic in read_topics(file)[0]] == expected


WORDS = [
    "dog",
    "niño",
    "hot_dog",
    "null",
    "word",
    "score",
    "topic",
    "name",
    "1984",
    "c++",
    "o'neil",
]
WEIGHTS = [0.4, 0.25, 0.125, 0.0625, 0.031]


def weighted(words):
    return [*zip(words, WEIGHTS, strict=True)]


def gensim(words):
    return " + ".join(f'{weight:.3f}*"{word}"' for word, weight in weighted(words))


def lines(template, words=" ".join):
    return lambda topics: "".join(template.format(n, words(t)) for n, t in enumerate(topics))


def each_word(template, between=" "):
    return lambda words: between.join(template.format(*pair) for pair in weighted(words))


def long_frame(topics):
    rows = [(n, *pair) for n, words in enumerate(topics) for pair in weighted(words)[::-1]]
    return pd.DataFrame(rows, columns=["topic", "term", "beta"])


def matrix(topics):
    return pd.DataFrame([dict(weighted(words)) for words in topics]).fillna(0.0)


def topic_info(topics):
    return pd.DataFrame(
        {
            "Topic": range(-1, len(topics) - 1),
            "Count": 31,
            "Name": ["0_" + "_".join(words[:4]) for words in topics],
            "Representation": topics,
            "Representative_Docs": [['A "long" text, of many words', "and another"]] * len(topics),
        }
    )


VALUES = {
    "lists": lambda topics: topics,
    "strings": lambda topics: [*map(" ".join, topics)],
    "gensim's show_topics": lambda topics: [*enumerate(map(gensim, topics))],
    "the same, unformatted": lambda topics: [*enumerate(map(weighted, topics))],
    "gensim's top_topics": lambda topics: [([p[::-1] for p in weighted(t)], -1.5) for t in topics],
    "weights by word": lambda topics: [dict(weighted(words)[::-1]) for words in topics],
    "BERTopic's get_topics": lambda topics: {
        n: [*weighted(words), ("", 1e-05)] for n, words in enumerate(topics, -1)
    },
    "BERTopic's topics.json": lambda topics: {
        "topic_representations": dict(enumerate(map(weighted, topics))),
        "topics": [0, 1, 0],
    },
    "OCTIS": lambda topics: {"topics": topics, "topic-word-matrix": [[0.5, 0.5]]},
    "words as records": lambda topics: {
        n: [{"word": w, "score": p} for w, p in weighted(t)] for n, t in enumerate(topics)
    },
    "records": lambda topics: [{"Topic": n, "top_words": t} for n, t in enumerate(topics)],
}
OBJECTS = {
    "array": np.array,
    "NumPy's weights": lambda topics: [
        [(w, np.float32(p)) for w, p in weighted(t)] for t in topics
    ],
    "series": lambda topics: pd.Series(topics),
    "BERTopic's get_topic_info": topic_info,
    "a row a word": long_frame,
    "a frame of gensim's": lambda topics: pd.DataFrame(
        enumerate(OBJECTS["NumPy's weights"](topics))
    ),
    "a frame of weighted words": lambda topics: pd.DataFrame(map(weighted, topics)),
    "a cell a word": pd.DataFrame,
    "a column a topic": lambda topics: pd.DataFrame(
        {f"Topic {n}": t for n, t in enumerate(topics)}
    ),
    "scikit-learn's components": matrix,
    "the same, turned": lambda topics: matrix(topics).T.add_prefix("topic_"),
}
FILES = {
    "plain": lines("{1}\n"),
    "commas": lines("{1}\n", ", ".join),
    "numbered": lines("{} {}\n"),
    "numbered with commas": lines("{}) {}\n", ", ".join),
    "a word a line": lines("{1}\n\n", "\n".join),
    "scikit-learn": lines("Topic #{}:\n{}\n\n"),
    "scikit-learn, as lists": lines("Topic {}: {}\n", str),
    "weights in brackets": lines("Topic {}: {}\n", each_word("{} ({})", ", ")),
    "weights after colons": lines("{1}\n", each_word("{}:{}")),
    "weights below headings": lines("Topic {}\n{}\n", each_word("  {}\t{}", "\n")),
    "gensim's log": lines("2020-01-02 10:11:12,345 : INFO : topic #{} (0.100): {}\n", gensim),
    "gensim's tutorials": lines("Topic: {} \nWords: {}\n", gensim),
    "MALLET's keys": lines("{}\t0.25\t{} \n"),
    "the same with a decimal comma": lines("{}\t0,25\t{} \n"),
    "MALLET's weights": lambda topics: long_frame(topics).to_csv(
        sep="\t", header=False, index=False
    ),
    "MALLET's report": lines(
        "<topic id='{}'>\n{}</topic>\n", each_word("<word rank='1'>{}</word>")
    ),
    "MALLET's counts": lambda topics: "".join(
        f"7 {word} {n}:{int(1000 * weight)}\n"
        for n, words in enumerate(topics)
        for word, weight in weighted(words)[::-1]
    ),
    "BERTopic's table": lambda topics: topic_info(topics).to_csv(index=False),
    "JSON Lines": lines("{1}\n", json.dumps),
    "a printed array": lambda topics: str(np.array(topics)),
    "NumPy's printed weights": lambda topics: repr(OBJECTS["NumPy's weights"](topics)),
    **{
        f"{name}, by {show.__name__}": lambda topics, make=make, show=show: show(make(topics))
        for name, make in VALUES.items()
        for show in (json.dumps, repr, pprint.pformat)
    },
}


@pytest.mark.parametrize("layout", [*VALUES, *OBJECTS, *FILES])
def test_random_topics_read_back_from_every_layout(read, layout):
    chance = random.Random(layout)
    for _ in range(8):
        topics = [chance.sample(WORDS, 5) for _ in range(chance.randrange(1, 5))]
        given = (VALUES | OBJECTS | FILES)[layout](topics)
        found = read(given) if layout in FILES else as_topics(given)
        assert [topic.words[:5] for topic in found] == topics, given


@pytest.mark.parametrize("topic", [PETS, weighted([*PETS, "paw"])[:4], dict.fromkeys(PETS, 1)])
def test_one_topic_needs_no_list_around_it(topic):
    assert as_topics(topic) == [("0", PETS)]


def test_the_file_that_octis_saves(tmp_path):
    np.savez_compressed(tmp_path / "model.npz", topics=[PETS, YEARS], other=np.ones(3))
    assert [topic.words for topic in read_topics(tmp_path / "model.npz")[0]] == [PETS, YEARS]


@pytest.mark.parametrize("other", ["sport", "2"])
def test_a_topic_whose_label_starts_with_a_hash_stays(read, other):
    found = read(f"#DIV/0!\tdog cat pet fur\n{other}\t2007 word term june\n")
    assert found == [("#DIV/0!", PETS), (other, YEARS)]


@pytest.mark.parametrize(
    "values", [[[(3, 0.5), (7, 0.2)]], [[0.5, 0.2]], [["a", "0.5", "b", "0.2"]]]
)
def test_weights_and_word_numbers_are_never_words(values):
    with pytest.raises(InputError, match="is not a word"):
        as_topics(values)


def test_counts_with_commas_rank_the_words(tmp_path):
    rows = "topic\tword\tcount\n0\tcat\t56\n0\tdog\t1,234\n1\tsun\t2,000\n1\tmoon\t40\n"
    (tmp_path / "a.tsv").write_text(rows, encoding="utf-8")
    assert read_topics(tmp_path / "a.tsv")[0] == [("0", ["dog", "cat"]), ("1", ["sun", "moon"])]


def test_a_series_of_weights_is_ranked_as_a_dict_is():
    assert as_topics(pd.Series({"dog": 0.1, "cat": 0.5})) == [("0", ["cat", "dog"])]


@pytest.mark.parametrize("columns", [[3, 1], ["new", "label"]])
def test_columns_choose_within_a_data_frame(columns):
    frame = pd.DataFrame({"label": ["pets"], "old": ["a b c d"], "new": ["dog cat fur paw"]})
    assert as_topics(frame, columns=columns) == [("pets", ["dog", "cat", "fur", "paw"])]
