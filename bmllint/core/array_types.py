"""Array type aliases. Importing them does not load numpy."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

type Array = NDArray[Any]
type Box = tuple[Array, Array]  # (lower, upper) bounds, each of shape (input_count,)
