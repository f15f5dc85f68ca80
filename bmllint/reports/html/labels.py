"""Labels and badges shared by several sections of the HTML report."""

import math

from bmllint.core.formatting import format_distinct_pair, format_exact, format_number
from bmllint.reports.markup import Markup, render_tag
from bmllint.results.gate_result import GateResult
from bmllint.verification.formatting import format_proved_range
from bmllint.verification.result import OutputBounds


def render_badge(status: str) -> Markup:
    return render_tag("span", status.capitalize(), class_=f"badge {status}")


def format_range(span: tuple[float, float]) -> str:
    """Format `span` without rounding."""
    low, high = span
    if math.isinf(low):
        return "any value" if math.isinf(high) else f"at most {format_exact(high)}"
    return f"at least {format_exact(low)}" if math.isinf(high) else f"{format_exact(low)} to {format_exact(high)}"


def format_output_bounds(bounds: OutputBounds) -> tuple[str, str]:
    """Return the texts of the reached range and the proved range."""
    low, high = bounds.reached_low, bounds.reached_high
    reached = format_number(low) if low == high else " to ".join(format_distinct_pair(low, high))
    return f"reached: {reached}", f"proved: {format_proved_range(bounds.low, bounds.high)}"


def format_property_title(result: GateResult) -> str:
    return result.display_name[0].upper() + result.display_name[1:]
