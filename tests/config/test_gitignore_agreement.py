"""File patterns against `git check-ignore`."""

import itertools
import os
import random
import shutil
import subprocess

import pytest

from bmllint.config.loader import load_configuration
from bmllint.config.patterns import PathPattern, PathPatterns, index_pattern_lists, normalize_path

DIRECTORIES = ["a", "ab", "b1", "a.xml"]
FILES = ["a1.xml", "b.xml", "c", "b2.onnx"]
WILDCARDS = [
    "*",
    "*",
    "**",
    "**",
    "*.xml",
    "a*",
    "?",
    "??",
    "*1*",
    "[ab]",
    "[!a]*",
    "[^b]*",
    "[a-c]?.*",
    "*[[:digit:]]*",
    "[]a]",
    "b*.*l",
]
PATHS = [
    "/".join((*directories, name))
    for depth in range(3)
    for directories in itertools.product(DIRECTORIES, repeat=depth)
    for name in FILES
]


def generate_patterns(generator):
    return [
        generator.choice(["", "", "!"])
        + generator.choice(["", "", "/"])
        + "/".join(generator.choices(DIRECTORIES + FILES + WILDCARDS, k=generator.choice([1, 1, 2, 3])))
        + generator.choice(["", "", "", "/", " "])
        for _ in range(generator.choice([1, 2, 3, 7]))
    ]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("seed", range(3))
def test_patterns_agree_with_git(tmp_path, seed):
    generator = random.Random(seed)
    pattern_lists = {f"case{number}": generate_patterns(generator) for number in range(100)}
    for name, patterns in pattern_lists.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / ".gitignore").write_text("\n".join(patterns) + "\n", newline="\n")
    git = ["git", "-C", str(tmp_path), "-c", f"core.excludesFile={os.devnull}"]
    subprocess.run([*git, "init", "-q"], check=True)
    queries = "\0".join(f"{name}/{path}" for name in pattern_lists for path in PATHS)
    output = subprocess.run([*git, "check-ignore", "--stdin", "-z"], input=queries, capture_output=True, text=True)
    ignored = set(output.stdout.split("\0"))
    assert len(ignored) > 1000
    for name, patterns in pattern_lists.items():
        path_patterns = PathPatterns(patterns, str(tmp_path / name))
        index = index_pattern_lists([path_patterns])
        for path in PATHS:
            variants = [normalize_path(str(tmp_path / name / path))]
            actual, expected = path_patterns.match_any(variants), f"{name}/{path}" in ignored
            assert not actual or index.find_candidates(variants) == [0], (patterns, path)
            if actual != expected:
                assert expected and is_negated_below_match(path_patterns.patterns, variants[0]), (patterns, path)


def is_negated_below_match(patterns, path):
    """Return True for the documented difference: a negation matches below the match of an earlier pattern."""
    return any(
        later.is_negated and not earlier.is_negated and inner > outer
        for earlier, later in itertools.combinations(patterns, 2)
        for outer in earlier.find_matching_depths(path)
        for inner in later.find_matching_depths(path)
    )


@pytest.mark.parametrize("template", ["m{}/a.xml", "m{}/*.xml", "models/a{}_*.xml", "**/*_{}.xml", "*_{}_*"])
def test_match_count_is_linear_in_the_table_count(write, tmp_path, monkeypatch, template):
    patterns = [template.format(index) for index in range(300)]
    path = write("bmllint.toml", "".join(f'[[models]]\nfiles = ["{pattern}"]\n' for pattern in patterns))
    configuration, calls = load_configuration(str(path)), []
    original = PathPattern.find_matching_depths
    monkeypatch.setattr(PathPattern, "find_matching_depths", lambda *args: calls.append(args) or original(*args))
    for pattern, table in zip(patterns, configuration.tables):
        assert configuration.match_tables([normalize_path(str(tmp_path / pattern.replace("*", "x")))]) == [table]
    assert len(calls) <= 2 * len(patterns)
