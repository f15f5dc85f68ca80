"""Engine lookup by ID or reference."""

from collections.abc import Iterable
from numbers import Integral

from bmllint.core.errors import UsageError
from bmllint.core.formatting import format_list, quote_text
from bmllint.model.declaration import EngineAddress


class EngineIndex:
    def __init__(self, addresses: Iterable[EngineAddress]) -> None:
        self.addresses = list(addresses)
        self._by_id = {str(address.id): address.id for address in self.addresses}
        self._by_reference = {address.reference: address.id for address in self.addresses if address.reference}

    def find_by_reference(self, reference: str) -> int:
        if reference not in self._by_reference:
            raise self._make_unknown_engine_error(quote_text(reference))
        return self._by_reference[reference]

    def find_engine_id(self, selector: int | str) -> int:
        """Return the ID of the engine that `selector` names. The prefixes "id:" and "ref:" resolve an ambiguity."""
        text = str(selector)
        by_reference = None if isinstance(selector, Integral) else self._by_reference.get(text)
        by_id = self._by_id.get(text.removesuffix(".0").removesuffix(",0"))
        if by_reference is not None and by_id not in (None, by_reference):
            raise UsageError(
                f"{quote_text(text)} is the ID of one engine and the reference of another; "
                f"write id:{text} or ref:{text}"
            )
        kind, _, rest = text.partition(":")
        explicit = {"id": self._by_id, "ref": self._by_reference}.get(kind, {}).get(rest)
        for engine_id in (by_reference, by_id, explicit):
            if engine_id is not None:
                return engine_id
        raise self._make_unknown_engine_error(quote_text(text))

    def format_selector(self, engine_id: int) -> str:
        """Return an unambiguous selector for `engine_id`."""
        return str(engine_id) if self._by_reference.get(str(engine_id), engine_id) == engine_id else f"id:{engine_id}"

    def _make_unknown_engine_error(self, selector_text: str) -> UsageError:
        return UsageError(f"the model has no engine {selector_text}; it has {format_list(self.addresses)}")
