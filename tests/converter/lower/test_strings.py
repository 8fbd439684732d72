"""Operators on text."""

import unicodedata

import numpy as np
import pytest
from harness import Input, data, given, pick, random_shape, reference


def texts(values):
    return np.array(values, object)


def random_texts(rng, shape, alphabet="ab é,\t語", longest=8):
    words = ["".join(rng.choice(list(alphabet), rng.integers(longest + 1))) for _ in range(int(np.prod(shape)))]
    return texts(words).reshape(shape)


def test_concat_and_equal_broadcast(cases, rng):
    for _ in range(25):
        shape = random_shape(rng, (0, 3), empty=0.1)
        a = random_texts(rng, [pick(rng, 1, size) for size in shape], "aé", pick(rng, 0, 2, 5))
        b = random_texts(rng, shape[rng.integers(len(shape) + 1) :], "aé", pick(rng, 0, 2))
        cases.node("StringConcat", [a, b], oracle=given(texts(a + b)))
        cases.node("Equal", [a, b], oracle=given(a == b))


def test_split_as_python_does(cases, rng):
    for _ in range(40):
        x = random_texts(rng, random_shape(rng, (1, 2)))
        delimiter, limit = pick(rng, None, ",", "a", "é,", " "), pick(rng, None, 0, 1, 2)
        rows = [text.split(delimiter, -1 if limit is None else limit) for text in x.flat]
        most = max(map(len, rows))
        pieces = texts([row + [""] * (most - len(row)) for row in rows]).reshape([*x.shape, most])
        counts = np.reshape([len(row) for row in rows], x.shape)
        cases.node(
            "StringSplit", [x], {"delimiter": delimiter, "maxsplit": limit}, outputs=2, oracle=given(pieces, counts)
        )


@pytest.mark.parametrize("action", ["LOWER", "UPPER"])
def test_case_of_every_letter(cases, action):
    """Those of Unicode 3.2, which later Pythons' tables agree on, unless they gained a partner since."""
    change = getattr(str, action.lower())
    known = [chr(point) for point in range(1, 0x11000) if unicodedata.ucd_3_2_0.category(chr(point))[0] != "C"]
    if unicodedata.unidata_version != "14.0.0":
        known = [c for c in known if all(unicodedata.ucd_3_2_0.category(d) != "Cn" for d in change(c))]
    letters = [c for c in known if c.lower() != c or c.upper() != c] + list("1 語")
    expected = [change(c) if len(change(c)) == 1 else c for c in letters]
    x, y = (texts(["".join(row[i : i + 7]) for i in range(0, len(row), 7)]) for row in (letters, expected))
    cases.node("StringNormalizer", [Input(x)], {"case_change_action": action}, oracle=given(y))


def test_stop_words(cases):
    x = texts([["Été", "the", "THE", "then", ""]])
    for sensitive, kept in [(1, ["Été", "THE", "then", ""]), (0, ["then", ""])]:
        attributes = {"stopwords": ["the", "éTÉ"], "is_case_sensitive": sensitive}
        cases.node("StringNormalizer", [Input(x, [0, 1])], attributes, oracle=given(texts([kept])))


def test_numbers_to_text(cases, rng):
    spread = rng.standard_normal(300) * 10.0 ** rng.integers(-30, 30, 300)
    edges = [0, -0.0, 1, 0.1, 100, 1e-4, 9.9999e-5, 1e8, 99999999.6, 12345678, 0.5, 1e-45, np.nan, np.inf, -np.inf]
    for x in (np.append(spread, edges).astype(np.float32), np.append(spread * 1e200, [*edges, 5e-324, 1.7e308])):
        cases.node("Cast", [Input(x)], {"to": 8})
    for dtype in (np.int8, np.int32, np.int64, np.uint64):
        x = np.array([[np.iinfo(dtype).min, np.iinfo(dtype).max], [0, 10]], dtype)
        cases.node("Cast", [x], {"to": 8}, oracle=given(x.astype(str).astype(object)))


def test_text_to_numbers(cases, rng):
    spellings = [
        "0",
        "-0",
        " +1.5 ",
        ".5",
        "5.",
        "1E3",
        "1e-7",
        "1e999",
        "1e-999",
        "-INF",
        "Infinity",
        "nan",
        "0.47892547",
    ]
    cases.node("Cast", [texts(spellings)], {"to": 11}, oracle=given(list(map(float, spellings))), exact=True)
    long = ["0." + "0" * 40 + "123", "9" * 50, *map(str, data(rng, [99], float) * 10.0 ** rng.integers(-300, 300, 99))]
    cases.node("Cast", [texts(long)], {"to": 11}, oracle=given(list(map(float, long))), rtol=2e-15, atol=0)
    whole = texts(["9223372036854775807", "-9223372036854775808", "100.9", "-2e3"])
    cases.node("Cast", [whole], {"to": 7}, oracle=given([2**63 - 1, -(2**63), 100, -2000]))
    for text in ["", "-", ".", "1e", "1.2.3", "one", "1 2", "1e30"]:
        cases.fails("string 1 is not a number", "Cast", [Input(texts(["1", text]))], {"to": 7})


def test_strings_move_like_numbers(cases, rng):
    a, b = random_texts(rng, [2, 3]), random_texts(rng, [2, 3], longest=2)
    cases.node("Concat", [a, b], {"axis": 1})
    cases.node("Transpose", [a])
    cases.node("Where", [data(rng, [3], bool), a, b], oracle=reference)
    cases.node("Gather", [a, np.array([1, 1, 0], np.int32)], oracle=given(a[[1, 1, 0]]))


def test_ngrams(cases, rng):
    for _ in range(30):
        strings = pick(rng, False, True)
        grams = [np.unique(rng.integers(0, 3, [6, length]), axis=0) for length in (1, 2, 3)]
        pool = [str(token) if strings else int(token) for gram in grams for token in gram.flat]
        count = sum(map(len, grams))
        shortest = pick(rng, 1, 2, 3)
        attributes = {
            "pool_strings" if strings else "pool_int64s": pool,
            "ngram_counts": [0, grams[0].size, grams[0].size + grams[1].size],
            "ngram_indexes": rng.permutation(count).tolist(),
            "weights": data(rng, [count]).tolist(),
            "min_gram_length": shortest,
            "max_gram_length": int(rng.integers(shortest, 4)),
            "max_skip_count": pick(rng, 0, 1, 20),
            "mode": pick(rng, "TF", "IDF", "TFIDF"),
        }
        x = rng.integers(0, 4, random_shape(rng, (1, 2)))
        cases.node("TfIdfVectorizer", [x.astype(str).astype(object) if strings else x], attributes)
