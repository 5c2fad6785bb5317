"""The installed program, the Debian package and the demo's example, used outside the checkout."""
import shutil

import pytest
from support import PROFMILL, REPOSITORY, parse_profile, run

pytestmark = pytest.mark.release_only

LINKS = ["create_gcov", "create_llvm_prof", "llvm-profdata", "llvm-profgen"]


def check_tree(prefix, work):
    for name in "calls", "perf.data.zst":
        shutil.copy(REPOSITORY / "bench/example" / name, work)
    run(prefix / "bin/profmill", "generate", "--binary=calls", "--format=text", "-o", "own.prof",
        "perf.data.zst", cwd=work)
    assert parse_profile((work / "own.prof").read_text())["fibonacci"].head > 0

    assert [path.name for path in (prefix / "bin").iterdir()] == ["profmill"]
    links = prefix / "libexec/profmill"
    assert sorted(path.name for path in links.iterdir()) == LINKS
    run("create_llvm_prof", "--binary=calls", "--profile=perf.data.zst", "--out=linked.prof",
        cwd=work, env={"PATH": str(links)})
    assert (work / "linked.prof").read_text() == (work / "own.prof").read_text()

    assert "perf branch traces" in run("man", "-M", prefix / "share/man", "profmill").stdout
    assert (prefix / "share/bash-completion/completions/profmill").is_file()
    assert (prefix / "share/doc/profmill/docs/commands.md").is_file()


def test_install(tmp_path):
    run("cmake", "--install", PROFMILL.parent, "--prefix", tmp_path / "prefix")
    check_tree(tmp_path / "prefix", tmp_path)


def test_debian_package(tmp_path):
    run("cpack", "-G", "DEB", "--config", PROFMILL.parent / "CPackConfig.cmake", cwd=tmp_path)
    (package,) = tmp_path.glob("profmill_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert {"libc6", "libelf1", "libzstd1"} <= {part.split()[0] for part in depends.split(",")}
    assert "llvm" not in depends and "-dev" not in depends
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    check_tree(tmp_path / "root/usr", tmp_path)
