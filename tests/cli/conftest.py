import pytest
from cli_support import NATIVE, NODE, Mote


@pytest.fixture(params=[NATIVE, NODE], ids=["native", "node"])
def mote(request, tmp_path):
    """Each build of the command, in an empty folder."""
    return Mote(request.param, tmp_path)


@pytest.fixture
def native(tmp_path):
    """For long tables of cases whose code is the same in both builds."""
    return Mote(NATIVE, tmp_path)
