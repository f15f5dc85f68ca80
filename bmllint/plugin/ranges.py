"""For rules on input ranges and gates."""

from bmllint.core.formatting import format_exact
from bmllint.linter.gate_events import DeclaredRange, GateEvent, InvalidRangeAttribute
from bmllint.results.gate_result import BoundCheck, GateResult, GateStatus
from bmllint.verification.formatting import format_proved_bound, format_proved_range
