"""Declares, loads and selects rules."""

import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache, partial
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple, get_type_hints

from bmllint.config.settings import Settings
from bmllint.core.errors import UsageError
from bmllint.core.formatting import format_list, format_suggestion, quote_text
from bmllint.diagnostics.finding import Evidence, Finding, Severity
from bmllint.linter.installed import BUILT_IN_PACKAGE, find_rule_packages, get_search_path_state
from bmllint.results.check_result import RuleDocumentation

_UNIGNORABLE_PREFIX = "RUN"  # the built-in rules with this prefix report that the check itself is incomplete
_DECLARED_RULES = "__bmllint_rules__"  # a module global that lists the rules declared in that module

_CODE = re.compile(r"[A-Z]+[0-9]+")
_SECTION = re.compile(r"^(Why|Example|Cure):\s*", re.MULTILINE)

RuleFunction = Callable[..., Iterable[Finding]]


class Rule(NamedTuple):
    code: str
    name: str
    severity: Severity
    evidence: Evidence
    blocking: bool
    check: RuleFunction
    subject: type
    takes_context: bool
    gives_way_to: tuple[str, ...]

    @property
    def is_built_in(self) -> bool:
        return self.check.__module__.partition(".")[0] == BUILT_IN_PACKAGE

    @property
    def is_ignorable(self) -> bool:
        return not (self.code.startswith(_UNIGNORABLE_PREFIX) and self.is_built_in)

    def describe(self) -> RuleDocumentation:
        from inspect import cleandoc

        opening, *parts = _SECTION.split(cleandoc(self.check.__doc__ or self.name))
        summary, _, details = opening.strip().partition("\n\n")
        sections = {"Why": details} if details else {}
        sections |= {title: body.strip() for title, body in zip(parts[::2], parts[1::2])}
        sections = {title: body if title == "Example" else " ".join(body.split()) for title, body in sections.items()}
        summary = " ".join(summary.split())
        return RuleDocumentation(
            self.code, self.name, self.severity, self.evidence.value, self.blocking, summary, sections
        )


def rule(
    code: str,
    name: str,
    severity: Severity,
    *,
    evidence: Evidence = Evidence.INFERRED,
    blocking: bool = False,
    gives_way_to: Sequence[str] = (),
) -> Callable[[RuleFunction], Rule]:
    """Declare a generator function as a rule.

    The annotation of its first parameter is the subject type; an optional second parameter receives the Context. A
    finding of a `blocking` rule prevents building the affected engines. A rule is skipped for a subject for which a
    rule in `gives_way_to` has reported a finding of at least the same severity.
    """

    def declare(check: RuleFunction) -> Rule:
        if not _CODE.fullmatch(code):
            raise ValueError(f"the rule code {code!r} must be capitals followed by digits, such as ACME001")
        parameters = check.__code__.co_varnames[: check.__code__.co_argcount]
        subject = check.__annotations__.get(parameters[0]) if parameters else None
        if isinstance(subject, str):
            subject = get_type_hints(check)[parameters[0]]
        if not isinstance(subject, type):
            raise TypeError(f"rule {code} must annotate its first parameter with what it checks, such as Model")
        required_count = len(parameters) - len(check.__defaults__ or ())
        if required_count > 2 or check.__code__.co_kwonlyargcount > len(check.__kwdefaults__ or ()):
            raise TypeError(f"rule {code} would never run: only a subject and a Context are passed to it")
        declared_rule = Rule(
            code,
            name,
            Severity(severity),
            Evidence(evidence),
            blocking,
            check,
            subject,
            len(parameters) > 1,
            (gives_way_to,) if isinstance(gives_way_to, str) else tuple(gives_way_to),
        )
        check.__globals__.setdefault(_DECLARED_RULES, []).append(declared_rule)
        return declared_rule

    return declare


def import_submodules(package: str, exclude: Container[str] = ()) -> None:
    """Import `package` and its public modules recursively, except for the full names in `exclude`."""
    directories = getattr(import_module(package), "__path__", ())
    for entry in os.scandir(directories[0]) if directories else ():
        stem, suffix = os.path.splitext(entry.name)
        if stem.isidentifier() and not stem.startswith("_") and f"{package}.{stem}" not in exclude:
            if entry.is_dir():
                import_submodules(f"{package}.{stem}", exclude)
            elif suffix == ".py":
                import_module(f"{package}.{stem}")


def _iter_modules(module: ModuleType) -> Iterator[ModuleType]:
    """Yield `module` and its imported submodules."""
    yield module
    for member in list(vars(module).values()):
        if isinstance(member, ModuleType) and member.__name__.startswith(f"{module.__name__}."):
            yield from _iter_modules(member)


def _collect_rules(source: Any) -> list[Rule]:
    """Return the rules that are bound to module-level names. Raise TypeError if any other rule was declared."""
    if isinstance(source, Rule):
        return [source]
    namespaces = [vars(module) for module in _iter_modules(source)]
    rules = [member for namespace in namespaces for member in namespace.values() if isinstance(member, Rule)]
    functions = {rule.check for rule in rules}
    for declared_rule in (rule for namespace in namespaces for rule in namespace.get(_DECLARED_RULES, ())):
        if declared_rule.check not in functions:
            raise TypeError(
                f"rule {declared_rule.code} would never run: {declared_rule.check.__qualname__} "
                "must be a module-level function with a unique name"
            )
    return rules


class _Plugin(NamedTuple):
    origin: str
    rules: list[Rule]
    files: Sequence[str]


def _load_plugin(origin: str, load: Callable[[], tuple[Any, Sequence[str]]]) -> _Plugin:
    """Raise UsageError if the plugin fails to load, since its rules would otherwise be skipped silently."""
    _plugin_state.has_plugins |= origin != BUILT_IN_PACKAGE
    try:
        target, files = load()
        rules = _collect_rules(target)
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot load the plugin {origin}: {type(error).__name__}: {error}") from error
    if not rules:
        raise UsageError(f"the plugin {origin} defines no rule")
    return _Plugin(origin, rules, files)


def _import_package(origin: str, load: Callable[[], Any]) -> tuple[Any, Sequence[str]]:
    if origin == BUILT_IN_PACKAGE:
        return load(), ()
    from bmllint.linter.plugin_loader import import_plugin_package

    return import_plugin_package(origin.partition(":")[0].strip(), load)


def _import_file(path: str) -> tuple[Any, Sequence[str]]:
    from bmllint.linter.plugin_loader import import_plugin_file

    return import_plugin_file(path)


@cache
def _load_installed_plugins() -> list[_Plugin]:
    installed = sorted(find_rule_packages(), key=lambda entry: entry[0] != BUILT_IN_PACKAGE)
    if not installed:
        raise UsageError("no rules are installed; install bmllint with pip, which registers them")
    return [_load_plugin(origin, partial(_import_package, origin, load)) for origin, load in installed]


class RuleRegistry:
    """The rules of the installed packages and of the `plugins` files.

    The built-in modules in `DEFERRED_RULES` are imported when one of their subjects, or the full list, is requested.
    """

    def __init__(self, plugins: tuple[str, ...]) -> None:
        self._by_code_or_name: dict[str, Rule] = {}
        loaded = [*_load_installed_plugins(), *(_load_plugin(path, partial(_import_file, path)) for path in plugins)]
        self._deferred: dict[str, tuple[str, ...]] = {}
        for plugin in loaded:
            self._register_plugin(plugin)
            if plugin.origin == BUILT_IN_PACKAGE:
                self._deferred |= import_module(BUILT_IN_PACKAGE).DEFERRED_RULES
            if len(loaded) > 1:  # a plugin's codes must not clash with those of a deferred rule
                self._load_deferred(list(self._deferred))
        self.plugin_files = tuple(dict.fromkeys(path for plugin in loaded for path in plugin.files))
        for plugin in loaded:
            if plugin.origin != BUILT_IN_PACKAGE:
                self._validate_plugin(plugin)

    def list_rules(self) -> list[Rule]:
        """Return all rules, sorted by code."""
        self._load_deferred(list(self._deferred))
        return list(self._rules)

    def find_by_subject(self, subject_type: type) -> list[Rule]:
        origins = [f"{base.__module__}." for base in subject_type.__mro__]
        self._load_deferred(
            module
            for module, packages in list(self._deferred.items())
            if any(origin.startswith(f"{package}.") for origin in origins for package in packages)
        )
        return [rule for rule in self._rules if issubclass(subject_type, rule.subject)]

    def match_selector(self, selector: str) -> list[Rule]:
        """Return the rules that `selector` matches: a name, a code, a code prefix or ALL."""
        name, prefix, rules = selector.lower(), selector.upper(), self.list_rules()
        if prefix == "ALL":
            return rules
        matches = [r for r in rules if r.name == name] or [r for r in rules if prefix and r.code.startswith(prefix)]
        if not matches:
            hint = format_suggestion(selector, [key for r in rules for key in (r.code, r.name)], 0.4)
            raise UsageError(f"unknown rule {quote_text(selector)}{hint or '; bmllint rules lists them'}")
        return matches

    def describe_rule(self, code: str) -> RuleDocumentation:
        if code not in self._by_code_or_name:  # a worker process has reported it
            self.list_rules()
        return self._by_code_or_name[code].describe()

    def _load_deferred(self, modules: Iterable[str]) -> None:
        for module in modules:
            import_submodules(module)
            self._register_plugin(_Plugin(BUILT_IN_PACKAGE, _collect_rules(import_module(module)), ()))
            self._deferred.pop(module, None)  # last, so that a concurrent thread never misses the rules

    def _register_plugin(self, plugin: _Plugin) -> None:
        for rule in plugin.rules:
            for key in (rule.code, rule.name):
                if self._by_code_or_name.setdefault(key, rule) is not rule:
                    raise UsageError(f"the plugin {plugin.origin} defines {key}, which another rule already uses")

    @property
    def _rules(self) -> list[Rule]:
        """The rules that are loaded, sorted by code."""
        return [rule for key, rule in sorted(self._by_code_or_name.items()) if key == rule.code]

    def _validate_plugin(self, plugin: _Plugin) -> None:
        """Raise UsageError for a rule that is never dispatched. Each dispatched type has a built-in rule."""
        subjects = {base for rule in self._rules if rule.is_built_in for base in rule.subject.__mro__}
        prefix = f"cannot load the plugin {plugin.origin}"
        for rule in plugin.rules:
            if rule.subject not in subjects or not rule.subject.__module__.startswith("bmllint."):
                raise UsageError(
                    f"{prefix}: rule {rule.code} would never run: {rule.subject.__name__} is not a rule subject; "
                    "annotate its first parameter with a type such as Model or Engine"
                )
        try:
            _sort_by_precedence(self._rules)
        except CycleError as error:
            codes = format_list(sorted(set(error.args[1])))
            raise UsageError(f"{prefix}: gives_way_to forms a cycle through {codes}") from None


load_registry = cache(RuleRegistry)


class _PluginState:
    """What the cached registries depend on."""

    has_plugins = False
    search_path: Sequence[tuple[str, int]] = ()


_plugin_state = _PluginState()


def reset_plugins() -> None:
    """Make the next run load every plugin from its source. The caches are kept if they hold only built-in rules."""
    search_path = get_search_path_state()
    if _plugin_state.has_plugins:
        from bmllint.linter.plugin_loader import unload_plugins

        unload_plugins()
    elif search_path == _plugin_state.search_path:
        return
    _plugin_state.has_plugins, _plugin_state.search_path = False, search_path
    for cached_function in (_load_installed_plugins, load_registry, select_rules):
        cached_function.cache_clear()


def load_rules(plugins: tuple[str, ...]) -> list[Rule]:
    return load_registry(plugins).list_rules()


class RuleSet:
    """The selected rules and their severities. Blocking rules run even if disabled, so no invalid engine is built."""

    def __init__(self, rules: RuleRegistry, overrides: Mapping[str, Severity | None]) -> None:
        self._rules = rules
        self._overrides = overrides
        self.plugin_files = rules.plugin_files  # the source files of all plugins, including installed ones
        self._by_type: dict[type, list[Rule]] = {}
        self.disabled_codes = [code for code, level in overrides.items() if level is None]

    def get_severity(self, rule: Rule) -> Severity | None:
        """Return the effective severity, or None if `rule` is disabled."""
        return self._overrides.get(rule.code, rule.severity)

    @cached_property
    def severities(self) -> dict[str, Severity]:
        """The effective severity of each enabled rule, by code."""
        return {rule.code: level for rule in self._rules.list_rules() if (level := self.get_severity(rule))}

    def get_subject_rules(self, subject_type: type) -> list[Rule]:
        if subject_type not in self._by_type:
            self._by_type[subject_type] = _sort_by_precedence(
                [r for r in self._rules.find_by_subject(subject_type) if r.blocking or self.get_severity(r)]
            )
        return self._by_type[subject_type]


def _sort_by_precedence(rules: list[Rule]) -> list[Rule]:
    """Sort topologically: each rule follows the rules in its `gives_way_to`."""
    by_code = {rule.code: rule for rule in rules}
    codes = TopologicalSorter({rule.code: rule.gives_way_to for rule in rules}).static_order()
    return [by_code[code] for code in codes if code in by_code]


@lru_cache(maxsize=64)
def select_rules(
    plugins: tuple[str, ...],
    select: tuple[str, ...] = (),
    ignore: tuple[str, ...] = (),
    severity: tuple[tuple[tuple[str, Severity], ...], ...] = (),
) -> RuleSet:
    rules = load_registry(plugins)
    selected_codes = {rule.code for selector in select for rule in rules.match_selector(selector)}
    overrides: dict[str, Severity | None] = {}
    for file_overrides in severity:
        # The more specific selector matches fewer rules; it is applied last and takes precedence.
        for selector, level in sorted(file_overrides, key=lambda entry: -len(rules.match_selector(entry[0]))):
            overrides |= {rule.code: level for rule in rules.match_selector(selector)}
    if select:
        overrides |= {rule.code: None for rule in rules.list_rules() if rule.code not in selected_codes}
    overrides |= {rule.code: None for selector in ignore for rule in rules.match_selector(selector)}
    ignorable_codes = (rule.code for rule in (rules.list_rules() if overrides else ()) if rule.is_ignorable)
    return RuleSet(rules, {code: overrides[code] for code in ignorable_codes if code in overrides})


def get_rule_set(settings: Settings, plugins: tuple[str, ...]) -> RuleSet:
    return select_rules(plugins, settings.select, settings.ignore, settings.severity)
