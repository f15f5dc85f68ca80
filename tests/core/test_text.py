import pytest

from bmllint.core.formatting import format_distinct_pair


@pytest.mark.parametrize("pair", [(0.11605605, 0.116056054), (1.0, 1.0000000000000002), (0.12345649, 0.12345651)])
def test_distinct_numbers_are_formatted_differently(pair):
    first, second = map(float, format_distinct_pair(*pair))
    assert first < second
