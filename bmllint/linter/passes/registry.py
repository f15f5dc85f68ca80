"""The kinds of evidence, with the settings that provide them and the rules that check them."""

from typing import NamedTuple

from bmllint.config.settings import Settings
from bmllint.workspace.model_inputs import ModelInputs


class EvidenceKind(NamedTuple):
    name: str  # the key in `require`
    display_name: str
    fields: tuple[str, ...]  # the Settings fields that configure it
    deciding_rule: str
    rule_prefixes: tuple[str, ...]  # code prefixes of the rules that check it

    def is_configured(self, settings: Settings) -> bool:
        return any(getattr(settings, field) for field in self.fields) or any(
            overrides.get(field) for overrides in settings.per_engine.values() for field in self.fields
        )

    def is_available(self, inputs: ModelInputs) -> bool:
        links = inputs.callers.links if inputs.callers else ()
        discovered = {"vectors": inputs.paired_vectors, "onnx": inputs.paired_onnx, "plc": links}
        return bool(discovered.get(self.name)) or self.is_configured(inputs.settings)


VECTORS = EvidenceKind("vectors", "the vectors", ("vectors",), "VEC001", ("VEC",))
ONNX = EvidenceKind("onnx", "the ONNX source", ("onnx",), "ONX001", ("ONX00",))
GATE = EvidenceKind(
    "output-range", "the limits on the outputs", ("output_range", "labels", "requirements"), "RNG001", ("RNG",)
)
PLC = EvidenceKind("plc", "the calls in the PLC program", (), "PLC010", ("PLC01", "PLC02", "PLC03"))
RECORDING = EvidenceKind("recording", "the recordings", ("recordings",), "REC001", ("REC",))
CONTRACT = EvidenceKind("contract", "what the [[models]] tables expect", ("contracts",), "PLC002", ("PLC00",))
RUNTIME = EvidenceKind("runtime-version", "the runtime version", ("runtime_version",), "VER004", ("VER004",))
EVIDENCE_KINDS = (VECTORS, ONNX, GATE, PLC, RECORDING, CONTRACT, RUNTIME)
