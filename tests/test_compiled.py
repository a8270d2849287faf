"""The cache of compiled kernels, in a small package that has our decorators and kernels of its own."""

import os
import shutil
import subprocess
import sys

import pytest

from armsclf import compiled

KERNEL = "from armsclf.compiled import kernel\n{imports}\n@kernel\ndef {name}():\n    return {value}\n"
MODULES = {
    "__init__": "",
    "prose": "",
    "constants": "FACTOR = 2",
    "inner": KERNEL.format(imports="from armsclf.constants import FACTOR", name="inner", value="FACTOR * 1"),
    "outer": KERNEL.format(imports="from armsclf.inner import inner", name="outer", value="inner()"),
}
CALL = "from armsclf.outer import outer; print(outer(), 'cached' if outer.stats.cache_hits else 'compiled')"
OTHER_CPU = "import armsclf.compiled; armsclf.compiled.get_host_cpu_name = lambda: 'other'; "


def call(package, before=""):
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    command = [sys.executable, "-B", "-c", before + CALL]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).strip()


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    package = tmp_path_factory.mktemp("site") / "armsclf"
    package.mkdir()
    shutil.copy(compiled.__file__, package)
    for name, source in MODULES.items():
        (package / f"{name}.py").write_text(source)
    assert call(package) == "2 compiled"
    return package


@pytest.fixture
def package(installed, tmp_path):
    return shutil.copytree(installed, tmp_path / "armsclf")


@pytest.mark.parametrize(
    ("module", "source", "printed"),
    [
        ("inner", MODULES["inner"].replace("* 1", "* 5"), "10 compiled"),
        ("constants", "FACTOR = 3", "3 compiled"),
        ("prose", "WORD = 'changed'", "2 cached"),
    ],
    ids=["a kernel that it calls", "a constant", "an unrelated module"],
)
def test_a_kernel_is_compiled_again_when_something_built_into_it_changes(package, module, source, printed):
    (package / f"{module}.py").write_text(source)
    assert call(package) == printed


def test_unlike_cpus_share_no_file(package):
    ours = {path: path.read_bytes() for path in package.rglob("*.nb?")}
    assert call(package, before=OTHER_CPU) == "2 compiled"
    assert ours and all(path.read_bytes() == content for path, content in ours.items())
