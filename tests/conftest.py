import os
import zlib

import numpy as np
import pytest
from harness import Cases


@pytest.fixture
def rng(request):
    """Seeded by the test's name. Set MOTE_SEED to draw other cases."""
    return np.random.default_rng([zlib.crc32(request.node.name.encode()), int(os.environ.get("MOTE_SEED", "0"))])


@pytest.fixture
def cases(tmp_path, rng):
    return Cases(tmp_path, rng)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Verifies the cases that a test added as a part of that test, so that it cannot forget to."""
    result = yield
    if "cases" in item.funcargs:
        item.funcargs["cases"].verify()
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With MOTE_REQUIRE_ALL=1 a test that is skipped, by whatever means, fails."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("MOTE_REQUIRE_ALL") == "1":
        reason = report.longrepr[2]
        if "../shared" not in reason or os.environ.get("MOTE_WITHOUT_SHARED") != "1":
            report.outcome, report.longrepr = "failed", f"{reason}, but MOTE_REQUIRE_ALL is 1"
    return report
