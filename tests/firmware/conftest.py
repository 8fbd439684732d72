import pytest
from board_support import host_case
from int8_models import small_network


@pytest.fixture
def network(tmp_path, rng):
    model, feeds = small_network(rng)
    return host_case(tmp_path / "network", model, feeds, {name: ~array for name, array in feeds.items()})


@pytest.fixture(autouse=True)
def devices(tmp_path, monkeypatch):
    """Where --flash looks for boards, so that no test can find a real one."""
    monkeypatch.setenv("MOTE_DEVICE_ROOT", str(tmp_path / "devices"))
    return tmp_path / "devices"
