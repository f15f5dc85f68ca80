"""Models that do not fit what was recorded on the PLC."""

from corpus.minimal_models import HAND_LAYERS

from .fault import Fault, render_network

_ROWS = "in0,in1,out0\n2,1,12.25\n0,0,52.25\n-4,2,-12.75\n"


def generate_faults(net, svr, svc, forest, merged):
    def make_recording_fault(rows, *arguments, text=net, at="<Parameters"):
        return Fault(text, at, ("--recording", "{}.csv", *arguments), ((".csv", rows),))

    yield "REC001-recording-mismatch", make_recording_fault(_ROWS.replace("52.25", "52.35"))
    yield "REC002-unreadable-recording", make_recording_fault(_ROWS.replace("52.25", "stop"), at=None)
    yield "REC003-recorded-input-out-of-range", make_recording_fault(_ROWS, "--input-range", "-2:2")
    yield "REC004-recorded-input-not-finite", make_recording_fault("in0,in1\n2,1\nNaN,0\n-4,2\n")
    # Within this input range, the output is at most 52.25. The tolerance hides the difference, but not the violation.
    limits = ("--input-range", "0:0", "--output-range", ":52.3", "--atol", "0.2", "--ignore", "NUM")
    yield "REC005-recorded-output-breaks-limit", make_recording_fault("in0,in1,out0\n0,0,52.35\n", *limits)
    yield "REC006-constant-recorded-input", make_recording_fault("in0,in1\n2,1\n0,1\n")
    yield (
        "REC007-recording-without-valid-rows",
        make_recording_fault("in0,in1,out0,bValid\n2,1,0,0\n0,0,0,0\n", "--valid-column", "bValid"),
    )
    small = render_network(*HAND_LAYERS, after=([0.1], [0]))
    yield "REC008-recording-too-coarse", make_recording_fault("in0,in1,out0\n1,-1,1\n", text=small)
