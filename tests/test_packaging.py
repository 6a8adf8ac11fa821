import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


def test_requirements_pin_exactly_what_pyproject_asks_for():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = map(Requirement, project["dependencies"] + project["optional-dependencies"]["dev"])
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if line and not line.startswith("#")]
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    for requirement in wanted:
        assert requirement.specifier.contains(versions.pop(requirement.name), prereleases=True)
    assert not versions


def test_each_package_imports_only_those_above_it_in_the_build_notes():
    table = (ROOT / "BUILD_NOTES.md").read_text().partition("## Packages")[2].partition("\n## ")[0]
    order = re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE)
    assert set(order) == {path.parent.name for path in ROOT.glob("graphmind_jax/*/__init__.py")}
    for rank, package in enumerate(order):
        for path in (ROOT / "graphmind_jax" / package).rglob("*.py"):
            imports = r"^ *(?:from|import) graphmind_jax(?:\.| import )(\w+)"
            imported = set(re.findall(imports, path.read_text(), re.MULTILINE))
            assert not imported & set(order[rank + 1 :]), path
