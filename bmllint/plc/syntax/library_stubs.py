"""Stubs for the declarations of Tc3_MLL and the standard libraries that the analysis needs."""

import re
from functools import cache

from bmllint.plc.call_sites import DATA_TYPES
from bmllint.plc.syntax.declaration_parser import parse_scope
from bmllint.plc.syntax.symbols import Scope
from bmllint.plc.syntax.twincat_xml import SourceFile, SourceObject

PREDICTION_BLOCK = "fb_mllprediction"
DATA_TYPE = "etcmlldatatype"
PARAMETERS = "st_mllpredictionparameters"

_BUFFERS = """pDataInp : PVOID; nDataInpDim : UDINT; fmtDataInpType : ETcMllDataType;
              pDataOut : PVOID; nDataOutDim : UDINT; fmtDataOutType : ETcMllDataType;"""
_NAME = "sCustomAttributeName : T_MaxString;"
_TYPES = "fmtDataInpType, fmtDataOutType : ETcMllDataType;"
# An argument beyond these is taken to be a result, passed by reference.
METHODS = {
    "Predict": f"{_BUFFERS} nEngineId, nConcurrencyId : UDINT;",
    "PredictRef": f"{_BUFFERS} sEngineRef : T_MaxString; nConcurrencyId : UDINT;",
    "GetEngineIdFromRef": "sEngineRef : T_MaxString;",
    "GetCustomAttribute_fp64": _NAME,
    "GetCustomAttribute_int64": _NAME,
    "GetCustomAttribute_str": _NAME,
    "GetCustomAttribute_array": f"""{_NAME} fmtAttributeDataType : REFERENCE TO ETcMllDataType;
                                    pDataBuffer : PVOID; nDataBufferLen : UDINT;""",
}
_OTHER_METHODS = {"Configure": "", "CheckPreferredIODataTypes": _TYPES, "CheckSupportedIODataTypes": _TYPES}
_MEMBERS = ", ".join(f"{kind.name} := {number}" for number, kind in DATA_TYPES.items())
_DECLARATIONS = (
    "FUNCTION_BLOCK FB_MllPrediction VAR_INPUT stPredictionParameter : ST_MllPredictionParameters; END_VAR",
    "TYPE ST_MllPredictionParameters : STRUCT MlModelFilepath : STRING(255); MaxConcurrency : UDINT := 1; END_STRUCT",
    f"TYPE ETcMllDataType : ({_MEMBERS}) DINT;",
    "TYPE T_MaxString : STRING(255);",
    "TYPE PVOID : POINTER TO BYTE;",
)

# These take all their inputs by value, so they change no variable that is passed to them.
BY_VALUE = re.compile(
    r"""(?:\w+_)?to_(?:[us]|us|d|ud|l|ul|x|ux)?int|(?:\w+_)?to_(?:bool|byte|[dl]?word|l?real|w?string|l?time)
    |x?sizeof|(?:lower|upper)_bound|__isvalidref|__new|trunc(?:_int)?|abs|sqrt|ln|log|expt?|a?(?:sin|cos|tan)
    |min|max|limit|sel|mux|move|sh[lr]|ro[lr]|w?(?:concat|len|left|right|mid|find|insert|delete|replace)
    |mem(?:cpy|set|move|cmp)|adslog(?:str|dint|lreal)|f_to[lu]case|l?t(?:on|of|p)|[rf]_trig|ct(?:u|d|ud)|rs|sr
    |fb_file(?:open|read|write|puts|delete|rename|load)|fb_formatstring""",
    re.VERBOSE,
)


def _make_source_object(tag: str, name: str, declaration: str) -> SourceObject:
    source_object = SourceObject(tag, name, SourceFile("", declaration))
    source_object.declaration.add(declaration, 0)
    return source_object


@cache
def load_library_stubs() -> dict[str, Scope]:
    """Return the stub scopes by key. Their `path` is empty."""
    parts = [_make_source_object("POU", "", declaration) for declaration in _DECLARATIONS]
    parts[0].children = [
        _make_source_object("Method", name, f"METHOD {name} VAR_INPUT {inputs} END_VAR")
        for name, inputs in (METHODS | _OTHER_METHODS).items()
    ]
    return {scope.key: scope for scope in map(parse_scope, parts)}
