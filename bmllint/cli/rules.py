"""bmllint rules"""

from argparse import Namespace

from bmllint.cli.arguments import CommandParser
from bmllint.core import terminal
from bmllint.linter.registry import load_rules
from bmllint.reports.rule_docs import render_rule_reference, render_rule_table

EXAMPLES = "rules"


def add_arguments(parser: CommandParser) -> None:
    parser.add_formats("text", "markdown")
    parser.add_plugin()


def run_command(arguments: Namespace) -> int:
    texts = [rule.describe() for rule in load_rules(tuple(arguments.plugin))]
    if arguments.format == "markdown":
        terminal.write_stdout([render_rule_reference(texts).encode()])
    else:
        terminal.print_lines(render_rule_table(texts, terminal.get_terminal_width()))
    return 0
