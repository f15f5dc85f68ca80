"""Generated code that does not fit its model. Each is a directory with one struct."""

from bmllint.plc.generated_header import Aspect, format_header, insert_checksum

from .fault import Fault

_STRUCT = """<?xml version="1.0" encoding="utf-8"?>
<TcPlcObject Version="1.1.0.1">
  <DUT Name="ST_SampleInputs">
    <Declaration><![CDATA[// The inputs of FB_Sample.
{header}
TYPE ST_SampleInputs :
STRUCT
\taValues : ARRAY[0..1] OF REAL;
END_STRUCT
END_TYPE
]]></Declaration>
  </DUT>
</TcPlcObject>
"""


def generate_faults(net, svr, svc, forest, merged):
    def render_struct(model_path, fingerprints):
        return insert_checksum(_STRUCT.format(header=format_header("Sample", model_path, fingerprints)))

    def make_struct_fault(text, at):
        return Fault(text, at, (), (("/wrapped.xml", net),), "", "/ST_SampleInputs.TcDUT")

    stale = render_struct("wrapped.xml", {Aspect.INPUTS: "0123456789abcdef"})
    yield "GEN001-stale-generated-code", make_struct_fault(stale, "bmllint-inputs")
    yield "GEN002-orphaned-generated-code", make_struct_fault(render_struct("renamed.xml", {}), "bmllint-model")
    edited = render_struct("wrapped.xml", {}).replace("OF REAL", "OF LREAL")
    yield "GEN003-edited-generated-code", make_struct_fault(edited, "bmllint-checksum")
