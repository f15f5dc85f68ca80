"""PLC programs with faulty suppression comments."""

from . import plc


def generate_faults(*models):
    mismatch = dict(plc.generate_faults(*models))["PLC010-call-dimensions"]

    def make_comment_fault(comment):
        text = mismatch.text.replace("nDataInpDim := 1,", f"nDataInpDim := 2, // bmllint: {comment}")
        return mismatch._replace(text=text, at="bmllint")

    yield "SUP001-unused-suppression", make_comment_fault("ignore[PLC010] commissioning stub")
    yield "SUP002-invalid-suppression", make_comment_fault("ignore[PLC10] commissioning stub")
