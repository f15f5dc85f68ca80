"""Converts signal names to Structured Text identifiers."""

import re
import unicodedata
from collections.abc import Sequence

_GERMAN_LETTERS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue", "ß": "ss"})
# The keywords and data types that a member name can spell in some letter case despite its prefix.
_RESERVED_NAMES = frozenset({"false", "final", "for", "from", "function", "ne", "new", "not", "null"})


def convert_to_pascal_case(name: str) -> str:
    """Return the ASCII letters and digits of `name`, with each word capitalized. The result may be empty."""
    text = unicodedata.normalize("NFKD", unicodedata.normalize("NFC", name).translate(_GERMAN_LETTERS))
    words = re.findall("[A-Za-z0-9]+", "".join(character for character in text if not unicodedata.combining(character)))
    joined = " ".join(word[0].upper() + word[1:] for word in words)
    return re.sub("(?<=[0-9]) (?=[0-9])", "_", joined).replace(" ", "")  # x[1,11] differs from x[11,1]


def make_member_names(signal_names: Sequence[str], prefix: str = "f") -> list[str]:
    """Return one identifier per name, such as fSpeed for "speed". They are distinct when letter case is ignored."""
    stems = [
        # A name that already has the prefix, such as fSpeed, keeps it.
        name
        if re.fullmatch(f"{prefix}[A-Z][A-Za-z0-9]*", name)
        else prefix + (convert_to_pascal_case(name) or f"Signal{index}")
        for index, name in enumerate(signal_names)
    ]
    unavailable = {stem.lower() for stem in stems}
    assigned = set(_RESERVED_NAMES)
    last_suffixes: dict[str, int] = {}
    members = []
    for stem in stems:
        member, key = stem, stem.lower()
        while member.lower() in assigned or (member != stem and member.lower() in unavailable):
            last_suffixes[key] = last_suffixes.get(key, 1) + 1
            member = f"{stem}_{last_suffixes[key]}"
        assigned.add(member.lower())
        members.append(member)
    return members
