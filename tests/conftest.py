import os
import shutil
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # the suite runs in several processes


@pytest.fixture(autouse=True)
def _without_lazy_modules():
    """speechbrain's aliases import absent packages when hypothesis looks through `sys.modules`."""
    for name, module in list(sys.modules.items()):
        if type(module).__module__ == "speechbrain.utils.importutils":
            del sys.modules[name]


@pytest.fixture
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium,
            chromium_sandbox=os.geteuid() != 0,  # it cannot start as root
            args=["--disable-gpu", "--disable-quic", "--disable-background-networking"],
        )


@pytest.fixture(scope="session")
def speech():
    """The folder of real recordings."""
    if not (shared := os.environ.get("PREFTTS_SHARED")):
        pytest.skip("PREFTTS_SHARED is not set")
    return Path(shared) / "speech"
