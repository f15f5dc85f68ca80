import pytest

from bmllint.plc.syntax import ast, statements
from bmllint.plc.syntax.comments import list_comments
from bmllint.plc.syntax.declaration_parser import parse_scope
from bmllint.plc.syntax.statement_parser import parse_body
from bmllint.plc.syntax.twincat_xml import SourceFile, read_source_object
from corpus.plc_writer import build_gvl, build_method, build_pou


def parse_file(source):
    name, text = source
    return parse_scope(read_source_object(SourceFile(name, text.removeprefix("\ufeff"))))


def parse_statements(text):
    return parse_body(parse_file(build_pou("PROGRAM MAIN", text)))


def list_statement_kinds(text):
    return [type(statement).__name__.removesuffix("Statement") for statement in parse_statements(text).walk()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("IF a THEN b(); ELSIF c THEN RETURN; ELSE d := 1; END_IF", "If Expression Return Expression"),
        ("CASE n OF 1, 3..5: a(); E.Run: ; ELSE b(); END_CASE", "Case Expression Expression"),
        ("FOR i := 1 TO 3 BY 2 DO CONTINUE; END_FOR WHILE a DO EXIT; END_WHILE", "For Continue While Exit"),
        ("REPEAT a(); UNTIL b END_REPEAT", "Repeat Expression"),
        ("__TRY a(); __CATCH(e) b(); __FINALLY c(); __ENDTRY", "Try Expression Expression Expression"),
        ("__TRY a(); __CATCH b(); __ENDTRY", "Try Expression Expression"),
        ("again: a(); JMP again;", "Label Expression Jump"),
        ("RETURN (a); JMP (b) again;", "If Return If Jump"),
        ("a := ; b();", "Unparsed Expression"),
        ("a(); END_IF", "Unparsed"),
    ],
)
def test_statement_kinds_in_source_order(text, expected):
    assert list_statement_kinds(text) == expected.split()


def test_case_arms_own_their_labels_and_statements():
    text = "CASE n OF 1, 2: a(); b(); 7: c(); END_CASE"
    [case] = parse_statements(text).statements
    assert [[label.value for label in arm.labels] for arm in case.arms] == [[1, 2], [7]]
    spans = [[text[each.start : each.end] for each in arm.body.statements] for arm in case.arms]
    assert spans == [["a()", "b()"], ["c()"]]


def test_catch_names_the_exception_variable():
    [statement] = parse_statements("__TRY ; __CATCH(eFault) ; __ENDTRY").statements
    assert isinstance(statement, statements.TryStatement)
    assert statement.exception.expression.key == "efault"


@pytest.mark.parametrize(
    ("operand", "expected"),
    [("POINTER TO Lib.FB_A", ast.PointerType), ("ARRAY[1..2] OF REAL", ast.ArrayType), ("STRING(9)", ast.StringType)],
)
def test_type_is_an_operand(operand, expected):
    [statement] = parse_statements(f"SIZEOF({operand});").statements
    assert isinstance(statement.expression.arguments[0].value.type, expected)


def test_leading_dot_and_typed_real_literal():
    [statement] = parse_statements(".nCount := REAL#15;").statements
    target, literal = statement.expression.operands
    assert isinstance(target, ast.GlobalName)
    assert repr(literal.value) == "15.0"


def test_qualified_names_keep_their_namespace():
    scope = parse_file(build_pou("FUNCTION_BLOCK ABSTRACT FB_A EXTENDS Lib.FB_B VAR st : Lib.Sub.ST_C; END_VAR"))
    assert (scope.is_abstract, scope.extends, scope.variables["st"].type.key) == (True, "lib.fb_b", "lib.sub.st_c")


def test_var_config_declares_no_variable():
    scope = parse_file(build_gvl("G", "VAR_CONFIG MAIN.a[1].nRaw AT %IW4 : INT; MAIN.fb.n : INT := 3; END_VAR"))
    assert (scope.skipped, scope.variables) == ([], {})
    entries = [(entry.target.key, entry.is_mapped, bool(entry.initial)) for entry in scope.instance_configurations]
    assert entries == [("nraw", True, False), ("n", False, True)]


def test_comments_have_file_lines_and_exclude_strings():
    method = build_method("METHOD Run", "(* one (* nested *)\ntwo *)")
    _, text = build_pou("PROGRAM MAIN", "s := '// text'; // trailing\n// own line\n{ // pragma }", method)
    comments, lines = list_comments(text.removeprefix("\ufeff")), text.splitlines()
    assert [(comment.text, comment.is_trailing) for comment in comments] == [
        ("trailing", True),
        ("own line", False),
        ("one (* nested *)\ntwo", False),
    ]
    assert all(comment.text.split()[0] in lines[comment.line - 1] for comment in comments)
    assert [comment.end_line - comment.line for comment in comments] == [0, 0, 1]
