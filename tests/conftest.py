import os
import shutil

import pytest
import torch
from hypothesis import settings
from playwright.sync_api import sync_playwright

from support import SHARED
from tiny_models import save_checkpoint

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
torch.set_num_threads(1)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "klue").is_dir():
        pytest.skip("needs real KLUE data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return save_checkpoint(tmp_path_factory.mktemp("tiny") / "bert")


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
