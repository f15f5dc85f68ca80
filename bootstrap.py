"""Set up .venv in this directory when needed, and run bmllint, the tests or the linters in it.

python bootstrap.py check corpus/valid/axis.xml     any bmllint command
python bootstrap.py test [PYTEST OPTIONS]
python bootstrap.py lint

Any Python can start this. The environment gets the version in .python-version.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS_DIRECTORY = VENV / ("Scripts" if os.name == "nt" else "bin")
PINNED = (ROOT / ".python-version").read_text(encoding="utf-8").strip()


def find_pinned_python() -> list[str]:
    """Return the command that starts the Python version in .python-version."""
    on_path = [shutil.which(f"python{PINNED}", path=directory) for directory in os.get_exec_path()]
    candidates = [[sys.executable], *([path] for path in on_path if path), ["py", f"-{PINNED}"]]
    version_query = ["-c", "import sys; print(*sys.version_info[:2], sep='.')"]
    for command in filter(lambda command: shutil.which(command[0]), candidates):
        result = subprocess.run([*command, *version_query], cwd=ROOT, capture_output=True, stdin=subprocess.DEVNULL)
        if result.stdout.strip() == PINNED.encode():
            return command
    instructions = (
        f'"py install {PINNED}" on Windows, "uv python install {PINNED}", or https://www.python.org/downloads/'
    )
    print(f"Python {PINNED} is needed and was not found; get it with {instructions}", file=sys.stderr)
    sys.exit(2)


def install_project(extra: str) -> None:
    if not (marker := VENV / f"created-with-{PINNED}").exists():
        subprocess.run([*find_pinned_python(), "-m", "venv", "--clear", VENV], cwd=ROOT, check=True)
        marker.touch()
    requirements = (ROOT / "pyproject.toml").read_bytes()
    stamp = VENV / f"installed-{extra or 'plain'}"
    if not (stamp.exists() and stamp.read_bytes() == requirements):
        print(f"Setting up {VENV} ...", file=sys.stderr)
        pip = [SCRIPTS_DIRECTORY / "python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--editable", f".[{extra}]" if extra else "."], cwd=ROOT, stdout=sys.stderr, check=True)
        stamp.write_bytes(requirements)


def main(arguments: list[str]) -> int:
    task = arguments[0] if arguments[:1] in (["test"], ["lint"]) else ""
    commands = {
        "": [["bmllint", *arguments]],
        "test": [["pytest", "--numprocesses=auto", "--maxprocesses=4", *arguments[1:]]],
        "lint": [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports", "--no-cache"]],
    }
    try:
        install_project(task)
    except subprocess.CalledProcessError:
        print("The set-up failed; the messages above say why.", file=sys.stderr)
        return 2
    codes = [
        subprocess.call([SCRIPTS_DIRECTORY / name, *rest], cwd=ROOT if task else None) for name, *rest in commands[task]
    ]
    return max(map(abs, codes))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
