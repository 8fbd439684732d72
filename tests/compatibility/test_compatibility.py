"""What has been released keeps working. freeze.py adds to the record that these tests check."""

import subprocess

import pytest
from surface import FROZEN, MOTE, ROOT, SNAPSHOT, all_features, current_surface, frozen_features


@pytest.mark.parametrize("command", [[MOTE], ["node", ROOT / "cli/mote.mjs"]], ids=["native", "node"])
@pytest.mark.parametrize("options", [[], ["--deterministic"]], ids=["fast", "deterministic"])
def test_frozen_files_still_run(command, options):
    result = subprocess.run([*command, "verify", FROZEN, *options], capture_output=True, text=True)
    assert result.stdout == f"{len(list(FROZEN.glob('*/model.mote')))} passed, 0 failed\n", result.stderr


def test_every_kernel_has_a_frozen_file():
    assert all_features() - frozen_features() == set(), "run tests/compatibility/freeze.py"


@pytest.mark.parametrize("name", sorted(path.name for path in FROZEN.glob("schemas/*.fbs")))
def test_schemas_only_grow(name):
    command = ["flatc", "--conform", FROZEN / "schemas" / name, ROOT / "format" / name]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_public_surface_only_grows():
    assert set(SNAPSHOT.read_text().splitlines()) - current_surface() == set()
