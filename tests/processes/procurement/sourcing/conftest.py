import pytest

from tests.processes.procurement.purchase import VENDORS


@pytest.fixture
def open_office(open_office):
    """These tests are about quotes, so the vendors themselves are known."""
    known = {"vendors": [{"name": name} for name in VENDORS]}
    return lambda *others, procurement=(), **settings: open_office(
        *others, procurement=known | dict(procurement), **settings
    )
