"""Python 3.14 and later, and Linux for Arm, where antspyx is not installed."""

import sys
import tomllib
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import armsclf
from armsclf.report import page
from armsclf.store import provenance
from tests.workflows.studies import QUICK, feature_rows, saved

ROOT = Path(__file__).parents[1]


@pytest.fixture
def no_antspyx(monkeypatch):
    def version_unless_antspyx(name):
        if name == "antspyx":
            raise PackageNotFoundError(name)
        return version(name)

    def forget():
        provenance.versions.cache_clear()
        page._environment.cache_clear()

    monkeypatch.setitem(sys.modules, "ants", None)
    monkeypatch.setattr(provenance, "version", version_unless_antspyx)
    forget()
    yield
    forget()


@pytest.mark.parametrize(
    ("python", "system", "machine", "wanted"),
    [
        ("3.13", "linux", "aarch64", False),
        ("3.13", "linux", "x86_64", True),
        ("3.13", "darwin", "arm64", True),
        ("3.14", "linux", "x86_64", False),
    ],
)
def test_antspyx_is_left_out_only_where_it_has_no_build(python, system, machine, wanted):
    needs = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    [marker] = [need.marker for need in needs if need.name == "antspyx"]
    where = {"python_version": python, "sys_platform": system, "platform_machine": machine}
    assert marker.evaluate(where) == wanted


def test_an_analysis_and_its_pages_do_not_need_it(no_antspyx, tmp_path):
    table = saved(feature_rows(), tmp_path / "features.tsv")
    analysis = armsclf.run(table, tmp_path / "out", features="f*", **QUICK).analysis
    assert "numba" in analysis.metrics["versions"] and "antspyx" not in analysis.metrics["versions"]
    assert "antspyx" not in analysis.report.read_text("utf-8")


def test_a_dry_run_says_why_syn_is_missing(no_antspyx, tmp_path):
    scans = ROOT / "tests/data/release-0.1.0/new"
    with pytest.raises(
        armsclf.InputError, match=r"antspyx.*Linux for Arm.*Python 3.13.*--registration elastic"
    ):
        armsclf.run(scans, tmp_path, "participant", registration="syn", dry_run=True)
    assert len(armsclf.run(scans, tmp_path, "participant", dry_run=True).cohort) == 1
