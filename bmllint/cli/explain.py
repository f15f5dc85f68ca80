"""bmllint explain"""

from argparse import Namespace

from bmllint.cli.arguments import CommandParser
from bmllint.core import terminal
from bmllint.linter.registry import load_registry
from bmllint.reports.rule_docs import render_rule_page

EXAMPLES = "explain MLP004"


def add_arguments(parser: CommandParser) -> None:
    parser.add_argument("rule", metavar="RULE", help="a code, a prefix or a name")
    parser.add_plugin()


def run_command(arguments: Namespace) -> int:
    rules = load_registry(tuple(arguments.plugin)).match_selector(arguments.rule)
    lines = [line for rule in rules for line in (*render_rule_page(rule.describe(), terminal.get_terminal_width()), [])]
    terminal.print_lines(lines[:-1])
    return 0
