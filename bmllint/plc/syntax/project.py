"""An application joined to its library projects. Files are searched as bytes, and parsed only on demand."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from bmllint.core.filesystem import decode_text
from bmllint.plc.syntax.ast import Name
from bmllint.plc.syntax.declaration_parser import parse_scope
from bmllint.plc.syntax.def_use import DefUseIndex, build_def_use_index
from bmllint.plc.syntax.expression_parser import ExpressionParser
from bmllint.plc.syntax.global_symbols import GlobalSymbolTable
from bmllint.plc.syntax.lexer import SourceError
from bmllint.plc.syntax.libraries import LibraryGraph
from bmllint.plc.syntax.plcproj import MAX_FILE_BYTES, ParameterOverride, read_source
from bmllint.plc.syntax.source_index import PlcTask, SourceIndex, get_search_word, search_files
from bmllint.plc.syntax.statement_parser import parse_body
from bmllint.plc.syntax.statements import StatementList
from bmllint.plc.syntax.symbols import Scope, SkippedCode, Variable
from bmllint.plc.syntax.twincat_xml import SourceFile, SourceObject, read_source_object

_TEST_SUITE = "fb_testsuite"


class PlcProject:
    """In every lookup, `origin` is the scope that contains the name; None stands for the application."""

    def __init__(self, application: SourceIndex, graph: LibraryGraph) -> None:
        self.application = application
        self.indexes = graph.list_closure(application)
        for index in self.indexes:
            index.load_files()
        self._graph = graph
        self._symbols = GlobalSymbolTable(graph, self.get_file_scope)
        self._mentions: dict[tuple[str, bytes], list[str]] = {}
        self._scopes: dict[str, Scope] = {}
        self._bodies: dict[Scope, DefUseIndex] = {}
        self._statements: dict[Scope, StatementList] = {}
        self._lowercase_code: dict[Scope, str] = {}

    @property
    def path(self) -> str:
        return self.application.path

    @cached_property
    def tasks(self) -> Sequence[PlcTask]:
        """The application's tasks, without the namespaces of their programs."""
        return [
            task._replace(programs=tuple(key.rpartition(".")[2] for key in task.programs))
            for task in self.application.tasks
        ]

    @property
    def global_list_files(self) -> list[str]:
        return [path for index in self.indexes for path in index.paths_by_suffix[".tcgvl"]]

    @property
    def parsed_files(self) -> Iterable[str]:
        return self._scopes.keys()

    @cached_property
    def files(self) -> frozenset[str]:
        return frozenset[str]().union(*(index.files for index in self.indexes))

    @cached_property
    def unreadable_files(self) -> dict[str, str]:
        return {path: reason for index in self.indexes for path, reason in index.unreadable_files.items()}

    @cached_property
    def unsupported_files(self) -> dict[str, str]:
        return {path: reason for index in self.indexes for path, reason in index.unsupported_files.items()}

    @property
    def has_unread_code(self) -> bool:
        """True if a listed file cannot be searched, so that the absence of a use proves nothing."""
        return bool(self.unreadable_files or self.unsupported_files)

    def get_contents(self) -> Iterable[bytes]:
        return self._contents.values()

    def iter_skipped_code(self) -> Iterator[SkippedCode]:
        """Yield the skipped code of all files parsed so far."""
        for scope in (scope for top in self._scopes.values() for scope in top.list_scopes()):
            yield from self._bodies[scope].skipped if scope in self._bodies else scope.skipped

    def find_files_with_name(self, key: str, candidate_files: Iterable[str] | None = None) -> list[str]:
        """Return the files that contain the identifier `key`."""
        if candidate_files is None:
            return self._find_files(key, b"")
        return search_files(self._contents, key, b"", candidate_files)

    def find_files_with_member(
        self, owner: str, member: str, candidate_files: Iterable[str] | None = None
    ) -> list[str]:
        """Return the files that may contain `owner.member`, or a call of `owner` or of one of its actions."""
        if not (owner + member).isascii():
            return self.find_files_with_name(owner, candidate_files)
        if candidate_files is None:
            candidate_files = self._find_files(owner, rb"(?![ \t]+\w)")
        # A bracket or a comment follows, or the end of a text in a diagram.
        after = rb"""\s*+(?:[(/{"<&]|\.\s*+(?:%b\b|\w*+\s*+[(/{"<&]))""" % get_search_word(member)
        return search_files(self._contents, owner, after, candidate_files)

    def find_scopes_with_name(self, key: str, candidate_files: Iterable[str] | None = None) -> Iterator[Scope]:
        for path in self.find_files_with_name(key, candidate_files):
            for scope in self.get_file_scope(path).list_scopes():
                if scope not in self._lowercase_code:
                    self._lowercase_code[scope] = (
                        f"{scope.source_object.declaration.text} {scope.source_object.body.text}".lower()
                    )
                if key in self._lowercase_code[scope]:
                    yield scope

    def find_scope(self, key: str, origin: Scope | None = None) -> Scope | None:
        """Return the POU, list or type that the possibly qualified `key` names."""
        return self._symbols.find_object(key, self._get_index(origin))

    def find_global(
        self, key: str, origin: Scope | None = None, namespace: Sequence[str] = ()
    ) -> Variable | Scope | None:
        """Return the global variable, object or enumeration member `key`."""
        return self._symbols.find_symbol(key, self._get_index(origin), tuple(namespace))

    def is_namespace(self, keys: Sequence[str], origin: Scope | None = None) -> bool:
        """Return True if `keys` name a referenced library, whether or not it is read."""
        return self._symbols.is_namespace(keys, self._get_index(origin))

    def get_base_classes(self, scope: Scope) -> list[Scope]:
        """Return `scope` followed by its EXTENDS chain, as far as that is read."""
        chain = [scope]
        while (key := chain[-1].extends) and (base := self.find_scope(key, chain[-1])) and base not in chain:
            chain.append(base)
        return chain

    def has_unread_base(self, scope: Scope) -> bool:
        last = self.get_base_classes(scope.owner)[-1]
        return bool(last.extends) and not self.find_scope(last.extends or "", last)

    def is_test_scope(self, scope: Scope) -> bool:
        """Return True if `scope` is a TcUnit test suite, or is nested in one."""
        bases = self.get_base_classes(scope.owner)
        return any((base.extends or "").rpartition(".")[2] == _TEST_SUITE for base in bases)

    def is_library_scope(self, scope: Scope) -> bool:
        return self._get_index(scope) is not self.application

    def get_def_use_index(self, scope: Scope) -> DefUseIndex:
        if scope not in self._bodies:
            self._bodies[scope] = build_def_use_index(scope, self.get_body(scope))
        return self._bodies[scope]

    def get_body(self, scope: Scope) -> StatementList:
        if scope not in self._statements:
            self._statements[scope] = parse_body(scope)
        return self._statements[scope]

    def get_file_scope(self, path: str) -> Scope:
        if path not in self._scopes:
            self._scopes[path] = self._parse_file(path)
            self._apply_overrides(self._scopes[path])
        return self._scopes[path]

    @cached_property
    def _contents(self) -> dict[str, bytes]:
        return {path: content for index in self.indexes for path, content in index.contents.items()}

    @cached_property
    def _indexes_by_file(self) -> dict[str, SourceIndex]:
        return {path: index for index in reversed(self.indexes) for path in index.contents}

    @cached_property
    def _library_entry_points(self) -> set[str]:
        """The files of the programs that a library's own tasks call. The application does not run those."""
        return {
            path
            for library in self.indexes[1:]
            for key in (key for task in library.tasks for key in task.programs)
            if (path := library.paths_by_object.get(key.encode())) and not self._may_call_program(key, library)
        }

    def _may_call_program(self, key: str, library: SourceIndex) -> bool:
        """Return True if a client of `library` may refer to its program `key`."""
        return any(
            key.encode() not in index.paths_by_object
            and (index.find_files(key) or any(name.endswith(key) for task in index.tasks for name in task.programs))
            for index in self.indexes
            if index is not library
        )

    def _get_index(self, origin: Scope | None) -> SourceIndex:
        return self._indexes_by_file.get(origin.path, self.application) if origin else self.application

    def _find_files(self, key: str, after: bytes) -> list[str]:
        if (key, after) not in self._mentions:
            paths = dict.fromkeys(path for index in self.indexes for path in index.find_files(key, after))
            self._mentions[key, after] = [path for path in paths if path not in self._library_entry_points]
        return self._mentions[key, after]

    def _apply_overrides(self, scope: Scope) -> None:
        """Replace the constants of the parameter list `scope`. The client nearest to the application wins."""
        library = self._get_index(scope)
        for client in reversed(self.indexes) if library is not self.application else ():
            for reference, target in self._graph.resolve_references(client):
                for override in reference.overrides if target is library else ():
                    if override.list_key == scope.key and (variable := scope.variables.get(override.key)):
                        self._override_constant(variable, override, client)

    def _override_constant(self, variable: Variable, override: ParameterOverride, client: SourceIndex) -> None:
        offset = variable.scope.source_object.declaration.include(override.value, override.location)
        try:
            parser = ExpressionParser(" " * offset + override.value)
            parser.in_declaration = True
            variable.initial = parser.parse_expression()
            # The value is evaluated in the library, where a name of the client means something else or nothing.
            names = (part.key for part in variable.initial.walk() if isinstance(part, Name))
            symbols = filter(None, (self._symbols.find_symbol(key, client, ()) for key in names))
            scopes = (symbol.scope if isinstance(symbol, Variable) else symbol for symbol in symbols)
            is_known = parser.token.kind == "end" and not any(scope.path in client.contents for scope in scopes)
        except SourceError:
            is_known = False
        if not is_known:
            variable.unknown_because = f"is overridden in {os.path.basename(client.path)} by a value that is not known"

    def _parse_file(self, path: str) -> Scope:
        """Parse `path`. An unreadable file gives an empty scope, which makes every name in the file unknown."""
        file = SourceFile(path, "")
        try:
            file = SourceFile(path, decode_text(read_source(path)))
            if len(self._contents[path]) > MAX_FILE_BYTES:
                raise SourceError(f"it is larger than the limit of {MAX_FILE_BYTES // 10**6} MB", 0)
            source_object = read_source_object(file)
            source_object.children = [
                child
                for child in source_object.children
                if not self._indexes_by_file[path].manifest.is_excluded(source_object.name, child.name)
            ]
            return parse_scope(source_object)
        except (SourceError, OSError) as error:
            reason, offset = (
                (error.reason, error.offset) if isinstance(error, SourceError) else (str(error.strerror), 0)
            )
        scope = Scope(SourceObject("", os.path.splitext(os.path.basename(path))[0], file), None)
        scope.source_object.body.add(file.text, 0)
        scope.skipped.append(SkippedCode(reason, file.get_location(offset, offset), file.text.lower(), True))
        return scope
