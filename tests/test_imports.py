import re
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
    assert (imports["text"], imports["data"]) == (set(), {"text"})
    assert [name for name, used in imports.items() if used & {"pipeline", "cli"}] == ["cli"]
