"""RegexFullMatch and Tokenizer, against the RE2 in onnxruntime."""

import numpy as np
import pytest
from contrib_support import MS
from harness import Input, pick

ATOMS = ["a", "b", "é", "語", ".", "[ab]", "[^a ]", "[é-語]", r"\w", r"\W", r"\s", r"\d", r"\x61", "[[:upper:]-]", "😀"]
ASSERTIONS = ["^", "$", r"\b", r"\B", "(?m:^)", "(?m:$)"]


def random_pattern(rng, depth=2):
    def piece():
        if rng.random() < 0.15:
            return pick(rng, *ASSERTIONS)
        is_group = depth > 0 and rng.random() < 0.3
        atom = f"({pick(rng, '', '?:', '?s:')}{random_pattern(rng, depth - 1)})" if is_group else pick(rng, *ATOMS)
        return atom + pick(rng, "", "", "*", "+", "?", "+?", "{2}", "{1,2}", "{2,}")

    return "|".join("".join(piece() for _ in range(rng.integers(1, 3))) for _ in range(rng.integers(1, 3)))


def random_texts(rng, shape, longest):
    texts = ["".join(rng.choice(list("aaabbA1 \né語😀-"), rng.integers(longest + 1))) for _ in range(np.prod(shape))]
    return Input(np.array(texts, object).reshape(shape), pick(rng, [], [0]))


def test_full_match(cases, rng):
    fixed = [r"(?i)a[^B]*", "a{,2}|{", r"[]a]+", r"(?P<n>a|b)\-?", r"\x{e9}\z", "", r"[\d\-a]*"]
    for pattern in fixed + [random_pattern(rng) for _ in range(40)]:
        cases.node("RegexFullMatch", [random_texts(rng, [12, 5], 3)], {"pattern": pattern})


def test_tokens_by_expression(cases, rng):
    for pattern in ["[a-zA-Z0-9_]+", r"\b\w\w+\b", ".", "z"] + [random_pattern(rng) for _ in range(25)]:
        # onnxruntime can stop inside a character after an empty match.
        pattern = pattern if pattern == "." else f"[^ ](?:{pattern})" if rng.random() < 0.5 else f"(?:{pattern})[^ ]"
        attributes = {"mark": pick(rng, 0, 1), "mincharnum": 1 if pattern == "." else pick(rng, 1, 3), "pad_value": "#"}
        cases.node(
            MS + "Tokenizer", [random_texts(rng, pick(rng, [4], [2, 2]), 30)], {**attributes, "tokenexp": pattern}
        )


def test_tokens_between_separators(cases, rng):
    for separators in [[""], [" "], [" ", "[-]", "\n"], ["ab", "^a", "語+"], [r"\s+", "b$"]] * 2:
        attributes = {"mark": pick(rng, 0, 1), "mincharnum": pick(rng, 1, 2) if separators[0] else 1, "pad_value": ""}
        cases.node(MS + "Tokenizer", [random_texts(rng, [5], 30)], {**attributes, "separators": separators})


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("(a", "a ( with no )"),
        ("[a", "does not end"),
        ("*a", "a repeat of nothing"),
        ("(?=a)", "look-ahead"),
        (r"\p{Greek}", "a Unicode class"),
        ("(" * 200 + ")" * 200, "nested"),
        ("[ab]*a[ab]{30}", "too complex"),
        ("((a{1000}){1000}){1000}", "too complex"),
    ],
)
def test_patterns_refused(cases, pattern, message):
    cases.fails(message, "RegexFullMatch", [Input(np.array(["a"], object))], {"pattern": pattern})
