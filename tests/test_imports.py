import re
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter

from toy import ROOT

SOURCE = ROOT / "src" / "preftts"


def test_imports_point_one_way():
    imports = defaultdict(set)
    for path in SOURCE.glob("*/**/*.py"):
        package = path.relative_to(SOURCE).parts[0]
        found = set(re.findall(r"from preftts\.(\w+)", path.read_text("utf-8")))
        imports[package] |= {name for name in found - {package} if (SOURCE / name).is_dir()}
    TopologicalSorter(imports).prepare()  # raises on a cycle
    assert (imports["text"], imports["data"]) == ({"common"}, {"common", "text"})
    assert imports["common"] == set()
    assert {name for name, used in imports.items() if "pipeline" in used} == {
        "api",
        "cli",
        "project",
    }


def test_the_sampler_and_trainer_import_on_a_bare_gpu_image():
    code = """
import sys
for name in "soundfile soxr pydantic pypinyin rapidfuzz librosa snakemake babel".split():
    sys.modules[name] = None
import preftts.sampling.sampler, preftts.training.preference, preftts.training.supervised
import preftts.training.online
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_importing_and_asking_for_help_load_no_torch():
    code = "import sys, preftts.cli; preftts.score; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
