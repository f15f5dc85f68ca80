"""Rules on how an instance is declared, configured and shared."""

from bmllint import Finding, rule
from bmllint.plugin.plc import Call

from ...common import ERROR, INFERRED, MANUAL, WARNING, Findings
from .messages import make_argument_finding


@rule("PLC030", "never-configured", ERROR, evidence=MANUAL)
def check_never_configured(call: Call) -> Findings:
    """The program must call Configure on each instance that predicts.

    Why: Configure loads the model. Without it, every prediction fails.
    Example: fbModel.Predict(...), while nothing calls fbModel.Configure()
    Cure: Set the path, call Configure in every cycle until it returns TRUE, and then predict.
    """
    if call.site.lacks_configure:
        message = f"{call.instance} is used for {call.method}, but nothing calls its Configure, so no model is loaded"
        yield Finding(
            message, call.place, help="call Configure until it returns TRUE, and test bError before you predict"
        )


@rule("PLC031", "temporary-instance", ERROR, evidence=INFERRED)
def check_temporary_instance(call: Call) -> Findings:
    """An instance that predicts must not be a local variable of a method or function, or be in VAR_TEMP.

    Why: Such a variable is initialized anew in every call, so the instance loses its model. Loading can take several
    cycles.
    Example: METHOD Run VAR fbModel : FB_MllPrediction; END_VAR
    Cure: Declare it in the VAR section of the function block or program, or in VAR_INST.
    """
    if call.site.temporary_variable:
        declaration, name = call.site.temporary_variable
        message = f"{call.instance} loses its model after every call, since {name} is a temporary local variable"
        help_text = f"declare {name} in VAR of the function block or program, or in VAR_INST of the method"
        yield Finding(message, call.place, [(declaration, f"{name} is declared here")], help_text)


@rule("PLC032", "shared-concurrency-id", WARNING, evidence=MANUAL)
def check_shared_concurrency_id(call: Call) -> Findings:
    """Tasks that predict with one instance should pass different values of nConcurrencyId.

    Why: Calls with the same ID must not run concurrently, and one task can interrupt another. A lock may guard the
    calls, so this is a warning.
    Example: MAIN in PlcTask and PRG_Fast in FastTask both call GVL.fbModel.Predict with nConcurrencyId := 0
    Cure: Give each task its own ID, and set stPredictionParameter.MaxConcurrency to the number of tasks.
    """
    if conflict := call.site.task_conflict:
        message = (
            f"{call.instance} gets the concurrency ID {conflict.concurrency_id} from two tasks, "
            f"{conflict.other_task} and {conflict.task}"
        )
        argument = call.argument("nConcurrencyId")
        is_same_call = conflict.other_place._replace(anchor=argument.place.anchor) == argument.place
        other = None if is_same_call else conflict.other_place, f"{conflict.other_task} passes the same ID"
        yield make_argument_finding(
            argument, message, "give each task its own nConcurrencyId, below MaxConcurrency", other
        )
