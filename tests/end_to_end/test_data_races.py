"""The unit tests of the code that takes no locks, under ThreadSanitizer."""
import pytest
from support import REPOSITORY, build, digest, run

pytestmark = pytest.mark.release_only


@pytest.mark.parametrize("unit, folders", [
    ("combine", ["base", "formats/counts", "stages/combine", "stages/unwind"]),
    ("names", ["base"]),
], ids=["combine", "names"])
def test_there_is_no_data_race(unit, folders):
    def files(pattern):
        return [path for folder in folders for path in sorted((REPOSITORY / folder).glob(pattern))]

    # The digest makes the cache see the headers. Dropping unused code spares linking what it calls.
    headers = digest(REPOSITORY / "tests/unit/unit.h", *files("*.h"))
    program = build([REPOSITORY / f"tests/unit/test_{unit}.c", *files("*.c")], "-O1", "-fopenmp",
                    "-fsanitize=thread", f"-I{REPOSITORY}", "-D_GNU_SOURCE", f"-DHEADERS={headers}",
                    "-ffunction-sections", "-Wl,--gc-sections", "-lcmocka", "-lmd", "-lxxhash")
    # Archer tells the sanitizer of OpenMP's barriers. Its shadow memory needs fixed addresses.
    result = run("setarch", "-R", program, env={
        "OMP_TOOL_LIBRARIES": "/usr/lib/llvm-22/lib/libarcher.so", "ARCHER_OPTIONS": "verbose=1",
        "TSAN_OPTIONS": "halt_on_error=1:ignore_noninstrumented_modules=1",
        "OMP_WAIT_POLICY": "passive"})
    assert "Archer detected OpenMP application with TSan" in result.stdout
