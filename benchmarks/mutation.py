"""Mutation testing of the rules and the evaluator: changes one operator or constant at a time. Needs fork.

python -m benchmarks.mutation [--sample 400] [--seed 0] [--only WORD]
"""

import argparse
import ast
import importlib.machinery
import multiprocessing
import os
import random
import signal
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGETS = [
    "rules/**/*.py",
    "bmllint/model/engine.py",
    "bmllint/families/*/engine.py",
    "bmllint/families/mlp/activations.py",
]
# Ordered so that the tests that kill mutants fastest run first.
TESTS = ["rules", "vectors", "onnx", "plc", "config", "xml", "cli/test_info.py", "linter", "families"]
_TIMEOUT_SECONDS = 600  # a mutant may loop for ever
SWAPS = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.BitAnd: ast.BitOr,
}


def mutate(node):
    """Mutate `node` in place. Return False if no mutation applies to it."""
    if isinstance(node, ast.Compare) and type(node.ops[0]) in SWAPS:
        node.ops[0] = SWAPS[type(node.ops[0])]()
    elif isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign) and type(node.op) in SWAPS:
        node.op = SWAPS[type(node.op)]()
    elif isinstance(node, ast.Constant) and type(node.value) in (bool, int) and node.value in (0, 1, 2):
        node.value = not node.value if isinstance(node.value, bool) else node.value + 1
    else:
        return False
    return True


def parse_nodes(path):
    tree = ast.parse(path.read_text(encoding="utf-8"))
    return tree, list(ast.walk(tree))


def is_killed(mutant):
    import pytest

    path, index = mutant
    tree, nodes = parse_nodes(path)
    mutate(nodes[index])
    get_code = importlib.machinery.SourceFileLoader.get_code

    def get_mutated_code(loader, name):
        return compile(tree, path, "exec") if Path(loader.path).resolve() == path else get_code(loader, name)

    if (child := os.fork()) == 0:
        importlib.machinery.SourceFileLoader.get_code = get_mutated_code
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        signal.alarm(_TIMEOUT_SECONDS)
        tests = [str(ROOT / "tests" / name) for name in TESTS]
        os._exit(int(pytest.main(["-x", "--tb=no", "--assert=plain", "-p", "no:cacheprovider", *tests])))
    return os.waitpid(child, 0)[1] != 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="only files whose path has this text")
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for module in ("pytest", "hypothesis", "sklearn.ensemble", "sklearn.neural_network", "skl2onnx", "xmlschema"):
        importlib.import_module(module)  # once, before the forks
    paths = sorted(path for pattern in TARGETS for path in ROOT.glob(pattern) if arguments.only in str(path))
    mutants = [(path, index) for path in paths for index, node in enumerate(parse_nodes(path)[1]) if mutate(node)]
    if is_killed((paths[0], 0)):  # the module node itself, which stays as it is
        raise SystemExit("the tests fail without any mutation")
    chosen = sorted(random.Random(arguments.seed).sample(mutants, min(arguments.sample, len(mutants))))
    killed = 0
    with multiprocessing.get_context("fork").Pool() as pool:
        for (path, index), was_killed in zip(chosen, pool.imap(is_killed, chosen)):
            killed += was_killed
            if not was_killed:
                node = parse_nodes(path)[1][index]
                line = path.read_text(encoding="utf-8").splitlines()[node.lineno - 1].strip()
                print(f"survived: {path.relative_to(ROOT)}:{node.lineno}: {ast.unparse(node)[:40]}   in   {line[:90]}")
    print(f"{killed} of {len(chosen)} sampled mutants killed ({killed / len(chosen):.0%}), of {len(mutants)} in all")


if __name__ == "__main__":
    main()
