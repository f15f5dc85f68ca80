"""Regenerates the corpus: python -m corpus.generate"""

import shutil
from pathlib import Path

from corpus.faults import collect_faults


def build_faulty_files(valid):
    files = {}
    for name, fault in collect_faults(valid).items():
        files[name + fault.suffix] = fault.text
        for suffix, content in fault.beside:
            files[name + suffix] = content.replace("{}", name) if isinstance(content, str) else content
    return files


def build_expectations(valid):
    """Return the expected rule, line and arguments for each path to check."""
    return {
        name + fault.checked: {
            "rule": name.partition("-")[0],
            "line": fault.text[: fault.text.index(fault.at)].count("\n") + 1 if fault.at else None,
            "arguments": [argument.replace("{}", name) for argument in fault.arguments],
        }
        for name, fault in sorted(collect_faults(valid).items())
    }


def main():
    from corpus.tutorial_models import build_hand_over_files  # these two load scikit-learn
    from corpus.valid_models import build_valid_files

    valid = build_valid_files()
    for name, files in (
        ("valid", valid),
        ("faulty", build_faulty_files(valid)),
        ("hand-over", build_hand_over_files()),
    ):
        directory = Path(__file__).parent / name
        shutil.rmtree(directory, ignore_errors=True)
        for file, content in files.items():
            (directory / file).parent.mkdir(parents=True, exist_ok=True)
            (directory / file).write_bytes(content.encode() if isinstance(content, str) else content)


if __name__ == "__main__":
    main()
