"""Random PLC programs that can also be run. It shares no code with bmllint.

Each fragment pairs Structured Text with an equivalent Python function, which serves as the oracle.
"""

import operator
from collections import defaultdict
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, NamedTuple

from corpus.plc_writer import (
    build_action,
    build_dut,
    build_gvl,
    build_interface,
    build_method,
    build_pou,
    build_project,
    build_property,
)

OPERATORS = {"+": operator.add, "*": operator.mul}
COMPARISONS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, ">=": operator.ge}
BLOCKS = ("a", "b", "c[1]", "c[2]")
SCALARS = {"MAIN": ("x", "y", "st.u", "other.u", "t[1]", "t[2]"), "G": ("p", "q"), "FB_Model": ("n", "m", "k")}


class Fragment(NamedTuple):
    text: str
    run: Any  # takes the scope: `this` is the running instance, and `local` holds a method's variables


class Return(Exception):
    pass


class Exit(Exception):
    pass


class RandomProgram:
    """`seen` records, per instance, each input count that is passed to Predict."""

    def __init__(self, rng):
        self.rng = rng
        self.initial = {name: rng.choice((None, 1, 2, 3)) for names in SCALARS.values() for name in names}
        self.initial |= {"other.u": self.initial["st.u"], "t[1]": 2, "t[2]": 3}
        self.overridden = rng.choice((None, 5))
        self.memory = {}
        self.seen = defaultdict(set)
        self.code = {}
        for unit in ("Count.Set", "Run", "FB_Model", "Step", "MAIN", "Other"):
            self.code[unit] = self._generate_statements(unit, 0, False)

    def render_files(self):
        def declare_variables(*names):
            return " ".join(
                f"{name} : DINT{f' := {self.initial[name]}' if self.initial[name] else ''};" for name in names
            )

        text = {unit: fragment.text for unit, fragment in self.code.items()}
        run, count = "METHOD Run : DINT VAR_INPUT v : DINT; END_VAR", "PROPERTY Count : DINT"
        return build_project(
            build_dut(f"TYPE ST : STRUCT {self._render_member()} END_STRUCT END_TYPE"),
            build_gvl("G", f"VAR_GLOBAL {declare_variables('p', 'q')} sensor AT %I* : BOOL; any : I_Model; END_VAR"),
            build_interface("INTERFACE I_Model", build_method(run), build_property(count)),
            build_pou("FUNCTION F_Set : BOOL VAR_IN_OUT z : DINT; END_VAR", "z := 7;"),
            build_pou("FUNCTION F_Next : DINT VAR_INPUT z : DINT; END_VAR", "F_Next := z + 1;"),
            build_pou(
                f"FUNCTION_BLOCK FB_Model IMPLEMENTS I_Model VAR_INPUT {declare_variables('n', 'm')} END_VAR "
                f"VAR {declare_variables('k')} fb : FB_MllPrediction; END_VAR",
                text["FB_Model"],
                build_method(run, text["Run"]),
                build_property(count, "Count := k;", text["Count.Set"]),
            ),
            build_pou(
                f"PROGRAM MAIN VAR {declare_variables('x', 'y')} st, other : ST; t : ARRAY[1..2] OF DINT := [2, 3]; "
                f"i : DINT; "
                f"a : FB_Model{' := (n := 5)' if self.overridden else ''}; b : FB_Model; "
                "c : ARRAY[1..2] OF FB_Model; fb : FB_MllPrediction; END_VAR",
                text["MAIN"],
                build_action("Step", text["Step"]),
            ),
            build_pou("PROGRAM Other", text["Other"]),
        )

    def run(self, cycles):
        self.memory = {("MAIN", "i"): 1, ("G", "any"): None}
        for owner in ("MAIN", "G", *BLOCKS):
            self.memory |= {(owner, name): self.initial[name] or 0 for name in SCALARS.get(owner, SCALARS["FB_Model"])}
        if self.overridden:
            self.memory["a", "n"] = self.overridden
        for _ in range(cycles):
            self._call("MAIN", "MAIN")
            self._call("Other", "Other")

    def _render_member(self):
        return f"u : DINT := {self.initial['st.u']};" if self.initial["st.u"] else "u : DINT;"

    def _call(self, unit, this, value=None):
        with suppress(Return):
            self.code[unit].run(SimpleNamespace(this=this, local=value))

    def _generate_variable(self, unit, in_loop):
        """Return a fragment that evaluates to a key of `memory`."""
        pick = self.rng.choice
        if self.rng.random() < 0.2:
            name = pick(SCALARS["G"])
            return Fragment(pick(("G.", "")) + name, lambda _: ("G", name))
        if unit in ("FB_Model", "Run", "Count.Set"):
            name = pick(SCALARS["FB_Model"])
            return Fragment(pick(("", "THIS^.")) + name, lambda scope: (scope.this, name))
        lead = "MAIN." if unit == "Other" else ""
        if in_loop and self.rng.random() < 0.4:
            return Fragment("t[i]", lambda _: ("MAIN", f"t[{self.memory['MAIN', 'i']}]"))
        if self.rng.random() < 0.25:
            block, name = self._generate_instance(unit, in_loop), pick("nm")
            return Fragment(f"{block.text}.{name}", lambda scope: (block.run(scope), name))
        name = pick(SCALARS["MAIN"])
        return Fragment(lead + name, lambda _: ("MAIN", name))

    def _generate_instance(self, unit, in_loop):
        if in_loop and self.rng.random() < 0.7:
            return Fragment("c[i]", lambda _: f"c[{self.memory['MAIN', 'i']}]")
        name = self.rng.choice(BLOCKS)
        return Fragment(f"MAIN.{name}" if unit == "Other" else name, lambda _: name)

    def _generate_value(self, unit, in_loop, is_simple=False):
        kind = self.rng.choices(("number", "variable", "local", "operation", "function"), (4, 4, 2, 1, 0.5))[0]
        if kind == "local" and unit in ("Run", "Count.Set"):
            return Fragment("v" if unit == "Run" else "Count", lambda scope: scope.local)
        if kind == "local" and in_loop:
            return Fragment("i", lambda _: self.memory["MAIN", "i"])
        if kind == "variable":
            variable = self._generate_variable(unit, in_loop)
            return Fragment(variable.text, lambda scope: self.memory[variable.run(scope)])
        if kind in ("operation", "function") and not is_simple:
            left, right = (self._generate_value(unit, in_loop, True) for _ in range(2))
            if kind == "function":
                return Fragment(f"F_Next({left.text})", lambda scope: left.run(scope) + 1)
            sign, apply = self.rng.choice(list(OPERATORS.items()))
            return Fragment(f"{left.text} {sign} {right.text}", lambda s: apply(left.run(s), right.run(s)) % 2**31)
        number = self.rng.randint(1, 6)
        return Fragment(str(number), lambda _: number)

    def _generate_condition(self, unit, in_loop):
        if self.rng.random() < 0.4:
            return Fragment("G.sensor", lambda _: self.rng.random() < 0.5)
        left, right = (self._generate_value(unit, in_loop, True) for _ in range(2))
        sign, compare = self.rng.choice(list(COMPARISONS.items()))
        return Fragment(f"{left.text} {sign} {right.text}", lambda scope: compare(left.run(scope), right.run(scope)))

    def _generate_statements(self, unit, depth, in_loop):
        makers = {
            self._generate_assignment: 6,
            self._generate_prediction: 2 * (unit != "Other"),
            self._generate_exit: 0.5 * bool(depth),
        }
        makers |= {
            self._generate_if: 2 * (depth < 2),
            self._generate_case: 0.7 * (depth < 2),
            self._generate_indirect_write: 0.7,
            self._generate_call: 4,
        }
        makers[self._generate_loop] = 1.5 * (unit == "MAIN" and not in_loop)
        chosen = self.rng.choices(list(makers), list(makers.values()), k=self.rng.randint(1, 2 if depth else 5))
        fragments = [make(unit, depth + 1, in_loop) for make in chosen]
        return Fragment(
            "\n".join(fragment.text for fragment in fragments),
            lambda scope: [fragment.run(scope) for fragment in fragments],
        )

    def _generate_assignment(self, unit, _, in_loop):
        target, value = self._generate_variable(unit, in_loop), self._generate_value(unit, in_loop)
        return Fragment(f"{target.text} := {value.text};", lambda s: self.memory.update({target.run(s): value.run(s)}))

    def _generate_prediction(self, unit, _, in_loop):
        count = self._generate_value(unit, in_loop)
        return Fragment(f"fb.Predict(0, {count.text});", lambda scope: self.seen[scope.this].add(count.run(scope)))

    def _generate_exit(self, unit, _, in_loop):
        def leave(_):
            raise Exit if in_loop else Return

        return Fragment("EXIT;" if in_loop else "RETURN;", leave)

    def _generate_if(self, unit, depth, in_loop):
        test = self._generate_condition(unit, in_loop)
        first, second = (self._generate_statements(unit, depth, in_loop) for _ in range(2))
        text = f"IF {test.text} THEN\n{first.text}\nELSE\n{second.text}\nEND_IF"
        return Fragment(text, lambda scope: (first if test.run(scope) else second).run(scope))

    def _generate_case(self, unit, depth, in_loop):
        selector = self._generate_value(unit, in_loop, True)
        one, some, rest = (self._generate_statements(unit, depth, in_loop) for _ in range(3))
        text = f"CASE {selector.text} OF\n0, 1: {one.text}\n2..3: {some.text}\nELSE {rest.text}\nEND_CASE"
        return Fragment(
            text, lambda scope: {0: one, 1: one, 2: some, 3: some}.get(selector.run(scope), rest).run(scope)
        )

    def _generate_loop(self, unit, depth, _):
        inside = self._generate_statements(unit, depth, True)

        def run(scope):
            with suppress(Exit):
                for number in (1, 2):
                    self.memory["MAIN", "i"] = number
                    inside.run(scope)

        return Fragment(f"FOR i := 1 TO 2 DO\n{inside.text}\nEND_FOR", run)

    def _generate_indirect_write(self, unit, _, in_loop):
        memory, kind = lambda: self.memory, self.rng.randrange(3 if unit in ("MAIN", "Step") else 1)
        if kind == 0:
            target = self._generate_variable(unit, in_loop)
            return Fragment(f"F_Set({target.text});", lambda scope: memory().update({target.run(scope): 7}))
        if kind == 1:
            return Fragment("st := other;", lambda _: memory().update({("MAIN", "st.u"): memory()["MAIN", "other.u"]}))
        block = self._generate_instance(unit, in_loop)
        return Fragment(f"G.any := {block.text};", lambda scope: memory().update({("G", "any"): block.run(scope)}))

    def _generate_call(self, unit, depth, in_loop):
        value = self._generate_value(unit, in_loop)
        if unit == "FB_Model":
            return Fragment(f"Run({value.text});", lambda scope: self._call("Run", scope.this, value.run(scope)))
        if unit == "Run" and self.rng.random() < 0.4:
            return Fragment(f"Count := {value.text};", lambda s: self._call("Count.Set", s.this, value.run(s)))
        if unit in ("Run", "Count.Set"):
            return self._generate_assignment(unit, depth, in_loop)
        block = self._generate_instance(unit, in_loop)
        held = Fragment("G.any", lambda _: self.memory["G", "any"])

        def call_with_input(scope):
            self.memory[block.run(scope), "n"] = value.run(scope)
            self._call("FB_Model", block.run(scope))

        def make_call(name, target):
            return lambda scope: (this := target.run(scope)) and self._call(name, this, value.run(scope))

        options = [
            Fragment(f"{block.text}(n := {value.text});", call_with_input),
            Fragment(f"{block.text}();", make_call("FB_Model", block)),
            Fragment(f"{block.text}.Run(v := {value.text});", make_call("Run", block)),
            Fragment(f"{block.text}.Count := {value.text};", make_call("Count.Set", block)),
            Fragment(f"IF G.any <> 0 THEN G.any.Run({value.text}); END_IF", make_call("Run", held)),
            Fragment("Step();", lambda _: self._call("Step", "MAIN")),
        ]
        return self.rng.choice(options if unit == "MAIN" else options[:-1])
