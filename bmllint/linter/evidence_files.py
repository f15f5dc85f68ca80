"""Lists and hashes the files that can change a model's result."""

import os
from collections.abc import Iterator
from contextlib import suppress
from hashlib import file_digest, sha256

from bmllint.core.filesystem import STDIN, make_relative_path
from bmllint.core.read_log import ReadLog
from bmllint.linter.checker import Checker
from bmllint.results.provenance import EvidenceFile, ProvenanceRecord


def list_evidence_files(checker: Checker, read_log: ReadLog) -> list[EvidenceFile]:
    """Hash the files that this check read. The others, which the run reads once, are left to `RunHasher`."""
    contents = {os.path.realpath(path): content for path, content in read_log.contents.items()}
    contents.pop(os.path.realpath(checker.context.path), None)
    files: dict[str | bytes, EvidenceFile] = {}
    for kind, source in dict.fromkeys(_iter_sources(checker)):
        if isinstance(source, bytes):
            files[source] = EvidenceFile(kind, None, sha256(source).hexdigest())
        elif (identity := os.path.realpath(source) if kind != "plc" else source) not in files:
            content = contents.pop(identity, None)
            files[identity] = EvidenceFile(kind, source, None if content is None else sha256(content).hexdigest())
    # Unlisted reads are related models, and the external data of a graph that failed to load.
    for path, content in contents.items():
        kind = "model" if path.lower().endswith(".xml") else "weights"
        files[path] = EvidenceFile(kind, make_relative_path(path), sha256(content).hexdigest())
    return list(files.values())


def _iter_sources(checker: Checker) -> Iterator[tuple[str, str | bytes]]:
    inputs = checker.context.inputs
    yield from ((evidence.kind, evidence.source) for evidence in checker.evidence if evidence.source is not None)
    yield from (("vectors", path) for path in inputs.list_vectors_files())
    yield from (("onnx", path) for path in inputs.list_onnx_files())
    yield from (("recording", recording.file) for recording in inputs.settings.recordings)
    yield from (("baseline", path) for path in filter(None, [inputs.settings.baseline]))
    yield from (("configuration", path) for path in inputs.settings.configuration_files)
    yield from (("plugin", path) for path in checker.rules.plugin_files)


class RunHasher:
    """Hashes each shared file once per run, from `read_log` if it was captured and otherwise from disk."""

    def __init__(self, read_log: ReadLog | None) -> None:
        self._contents = read_log.contents if read_log else {}
        self._digests: dict[str, str | None] = {}

    def complete_record(self, record: ProvenanceRecord) -> ProvenanceRecord:
        return record._replace(evidence=list(map(self._complete_file, record.evidence)))

    def _complete_file(self, file: EvidenceFile) -> EvidenceFile:
        if file.sha256 or file.path is None:
            return file
        if file.path not in self._digests:
            self._digests[file.path] = self._compute_digest(file.path)
        return file._replace(sha256=self._digests[file.path])

    def _compute_digest(self, path: str) -> str | None:
        if (content := self._contents.get(os.path.abspath(path))) is not None:
            return sha256(content).hexdigest()
        if path != STDIN and os.path.isfile(path):
            with suppress(OSError), open(path, "rb") as file:
                return file_digest(file, sha256).hexdigest()
        return None
