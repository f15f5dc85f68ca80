"""The subjects that PLC rules check."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from bmllint.diagnostics.coverage import Coverage
from bmllint.diagnostics.finding import FileLine, Severity
from bmllint.diagnostics.instance_subject import InstanceSubject
from bmllint.plc.call_sites import Argument, CallSite, ModelPath, PredictionInstance, Truncation
from bmllint.plc.coverage import PlcReason, locate_call, make_unchecked_record

if TYPE_CHECKING:
    from bmllint.model.declaration import AnyModel


class Call:
    """A call of an FB_MllPrediction, whether or not its model is known. `arguments` has the manual's names as keys."""

    def __init__(self, instance: PredictionInstance, site: CallSite) -> None:
        self.instance = instance.name
        self.max_concurrency = instance.max_concurrency
        self.method = site.method
        self.place = site.place
        self.site = site
        self.arguments: Mapping[str, Argument[Any]] = site.arguments

    def argument(self, parameter: str) -> Argument[Any]:
        """Return the argument for `parameter`. If the call omits it, `values` is empty."""
        return self.arguments.get(parameter) or Argument(self.place, ())


class ModelCall(Call):
    """A call with one of the models that its instance loads."""

    def __init__(self, instance: PredictionInstance, site: CallSite, model: AnyModel, model_path: str) -> None:
        super().__init__(instance, site)
        self.model = model
        self.model_path = model_path


class TruncatedPath(NamedTuple):
    instance: str
    path: ModelPath
    cut: Truncation


class MissingModel(NamedTuple):
    """A model path without a file. `sibling_models` are the models in directories named like its parent."""

    instance: str
    path: ModelPath
    sibling_models: Sequence[str]


class UnloadablePath(NamedTuple):
    """A model path whose file name ends in `suffix`, which is in lower case and is neither .xml nor .bml."""

    instance: str
    path: ModelPath
    suffix: str


type PathFault = MissingModel | TruncatedPath | UnloadablePath


class Fp64TreeInput(NamedTuple):
    """A call that passes LREAL to a tree ensemble, whose vectors need fp32 inputs in `affected_row_count` rows."""

    call: ModelCall
    affected_row_count: int
    row_count: int
    first_row: FileLine | None  # None for vectors that are not a file


class ModelLink(NamedTuple):
    """An instance that loads a model. Unless `is_sure`, it may load one of `other_models` instead."""

    instance: PredictionInstance
    other_models: Sequence[str] = ()
    loads_unknown: bool = False  # it may also load a model that is not in the repository
    is_sure: bool = True


class ModelCallers(NamedTuple):
    """The PLC instances that load one model."""

    links: Sequence[ModelLink]
    unknown_names: Sequence[str] = ()  # one message per entry of plc-instances that matches no instance
    files: tuple[str, ...] = ()  # the .plcproj files and their source
    matching_files: tuple[str, ...] = ()  # other models and their configuration files, which decide the matching
    marked_files: frozenset[str] = frozenset()  # the source files that may have a suppression comment

    def has_known_argument(self, parameter: str) -> bool:
        """Return True if any call has a known value for `parameter`, so that no [[models]] table must give one."""
        return any(
            Call(link.instance, site).argument(parameter).values for link in self.links for site in link.instance.calls
        )


def attach_instance(subject: object, instance: PredictionInstance) -> InstanceSubject:
    """Code that no task runs gives at most a warning. So does a unit test, which may load a bad path on purpose."""
    is_intended = instance.is_test and isinstance(subject, MissingModel | UnloadablePath)
    is_executed = instance.is_executed
    if isinstance(subject, Call):
        is_executed = subject.site.is_executed
    elif isinstance(subject, MissingModel | TruncatedPath | UnloadablePath):
        is_executed &= subject.path.is_executed
    return InstanceSubject(
        subject, instance.name, Severity.ERROR if is_executed and not is_intended else Severity.WARNING
    )


def list_unchecked_calls(instance: PredictionInstance, models: Sequence[str]) -> list[Coverage]:
    """Return a record for each call of `instance`, which has no `models`, or only ones that the run does not read."""
    reason = PlcReason.MODEL_NOT_CHECKED if models else PlcReason.CALL_WITHOUT_MODEL
    calls = [locate_call(instance.name, site.method, site.place) for site in instance.calls]
    calls += (
        record.call for record in instance.unchecked if record.reason is PlcReason.UNANALYSED_CODE and record.call
    )
    return [make_unchecked_record(reason, call=call, models=models) for call in calls]
