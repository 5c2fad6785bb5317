"""Compiling the programs that tests record."""
from pathlib import Path

from .cache import cached
from .commands import run
from .paths import PROGRAMS

LINES = ("-fdebug-info-for-profiling", "-funique-internal-linkage-names")
PROBES = ("-fpseudo-probe-for-profiling",)
FIXED_ADDRESS = ("-no-pie", "-fno-pic")
AARCH64 = ("--target=aarch64-linux-gnu",)

COMMON = ("-O2", "-g", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer", "-Wl,--build-id")


def source_file(name, code):
    """A lasting file with this name and content, to give to `build`."""
    return cached("source", [name, code], lambda folder: (folder / name).write_text(code)) / name


def build(source, *flags, compiler=None, name="program"):
    """Compiles and links a file of tests/programs/, a Path, or a list of either; returns the Path.

    The compiler is Clang 22 with lld unless named. Flags follow COMMON and so override it. Pass
    a library or another input as a Path. Side files such as .dwo land beside the program.
    """
    sources = [PROGRAMS / path for path in (source if isinstance(source, list) else [source])]
    if compiler is None:
        compiler = "clang++-22" if any(path.suffix == ".cpp" for path in sources) else "clang-22"
    linker = ["-fuse-ld=lld-22"] if Path(compiler).name.startswith("clang") else []
    command = [compiler, *COMMON, *linker, *sources, *flags, "-o", name]
    return cached("build", command, lambda folder: run(*command, cwd=folder)) / name
