"""Fuzz the PLC source reader with random programs.

mutations  mutates the source; no exception may escape, and each location must be inside its file
values     runs the program; each count that reaches Predict must be in the value set that bmllint infers
"""

import re
from pathlib import Path

from bmllint.core.directory_cache import DirectoryCache
from bmllint.plc.program import read_program
from tests.support.plc_generator import RandomProgram

PRESS = Path(__file__).parents[2] / "corpus" / "press" / "Plc"
_WORD = re.compile(r"\w+|\s+|.", re.DOTALL)
_CODE = re.compile(r"(?<=CDATA\[).*?(?=\]\]>)", re.DOTALL)
SNIPPETS = [
    "(*",
    "*)",
    "//",
    "{",
    "}",
    "{IF}",
    "{ELSE}",
    "{END_IF}",
    "'",
    '"',
    "$",
    "^",
    ".",
    "..",
    ",",
    ";",
    ":",
    ":=",
    "=>",
    "REF=",
    "(",
    ")",
    "[",
    "]",
    "#",
    "*",
    "-",
    "0",
    "-1",
    "16#F",
    "1e999",
    "99999999999999999999",
    "%I*",
    "AT",
    "ARRAY[*]",
    "ARRAY[0..1]_OF",
    "POINTER_TO",
    "REFERENCE_TO",
    "STRING(0)",
    "EXTENDS_FB_Model",
    "EXTENDS_ST",
    "VAR_IN_OUT",
    "VAR_STAT",
    "VAR_INST",
    "CONSTANT",
    "END_VAR",
    "UNION",
    "THIS^",
    "SUPER^",
    "FB_init",
    "ADR(",
    "SIZEOF(",
    "CONCAT(",
    "SEL(",
    "MUX(",
    "JMP",
    "ELSIF",
    "REPEAT",
    "UNTIL",
    "ä",
    "\x00",
    "]]>",
    "&",
]


def read_files(files, directory):
    for name, text in files.items():
        (directory / name).write_bytes(text.encode())
    return read_program(str(directory / "Plc.plcproj"), DirectoryCache())


def mutate_source(text, rng):
    """Return `text` with one mutation, usually inside the code, since malformed XML is rejected before parsing."""
    spans = [match.span() for match in _CODE.finditer(text)]
    start, end = rng.choice(spans) if spans and rng.random() < 0.95 else (0, len(text))
    words = _WORD.findall(text[start:end]) or [""]
    index = rng.randrange(len(words))
    snippet = re.sub("_(?=OF|TO|FB|ST$)", " ", rng.choice(SNIPPETS))
    new = rng.choice(("", rng.choice(words), rng.choice(words), f" {snippet} ", snippet * rng.choice((1, 99))))
    words[index : index + rng.choice((0, 1, 1, 3))] = [new]
    return text[:start] + "".join(words) + text[end:]


def fuzz_mutations(rng, directory, counts):
    press = {path.name: path.read_bytes().decode() for path in PRESS.iterdir()}
    files = dict(rng.choice([press, RandomProgram(rng).render_files()]))
    for name in rng.choices(sorted(files), k=rng.randint(1, 6)):
        files[name] = mutate_source(files[name], rng)
    program = read_files(files, directory)
    calls = [call for instance in program.instances for call in instance.calls]
    locations = [
        entry.place for entry in (*program.unreadable, *calls, *(a for c in calls for a in c.arguments.values()))
    ]
    assert all(0 <= location.span.start <= len(location.text) for location in locations)
    counts["with a call that was read"] += bool(calls)
    counts["with unreadable source"] += bool(program.unreadable)


def fuzz_values(rng, directory, counts):
    source = RandomProgram(rng)
    program = read_files(source.render_files(), directory)
    assert all(entry.is_past_limit for entry in program.unreadable), program.unreadable[0].reason
    counts["past the limit of steps"] += bool(program.unreadable)
    for _ in range(5):
        source.run(cycles=8)
    for instance in program.instances:
        count_arguments = [call.arguments["nDataInpDim"] for call in instance.calls]
        if not (seen := source.seen[instance.name.removesuffix(".fb").removeprefix("MAIN.")]):
            continue
        is_known = all(count.values for count in count_arguments)
        counts["instances with all counts inferred" if is_known else "instances with a count named as not checked"] += 1
        possible = {value for count in count_arguments for value in (*count.values, *count.defaults)}
        assert not is_known or seen <= possible, f"{instance.name} passes {seen}, but bmllint says {possible}"
