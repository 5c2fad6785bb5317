"""What the profiles are worth: programs rebuilt with them, against the plain builds."""
import hashlib
import re
import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..measuring import Command, measure_once, run
from ..session import BENCH, Session
from ..tables import Table

LINES = ["-fdebug-info-for-profiling", "-funique-internal-linkage-names"]
PROBES = ["-fpseudo-probe-for-profiling"]
TRAINING_SAMPLES = 200_000
# The second argument is a seed: the profiles come from other requests than the timed ones.
SERVICES_TRAINING, SERVICES_TIMED = ["100000000", "1"], ["20000", "77"]
LEDGER_TRAINING, LEDGER_TIMED = ["100000000"], ["500000"]

Compile = Callable[[Path, Path | None], Command]  # From the output and the profile.


def clang(flags: list[str]) -> Compile:
    return lambda output, profile: [
        BENCH / "workloads/compile-services", "clang", output, *flags,
        *([f"-fprofile-sample-use={profile}"] if profile else [])]


def gcc(output: Path, profile: Path | None) -> Command:
    return [BENCH / "workloads/compile-services", "gcc", output,
            *([f"-fauto-profile={profile}"] if profile else [])]


def rustc(output: Path, profile: Path | None) -> Command:
    # Sample profiles are an unstable feature, which RUSTC_BOOTSTRAP opens on a stable rustc.
    return ["env", "RUSTC_BOOTSTRAP=1", "rustc", "--edition=2021", "-O", "-g", "-Ccodegen-units=1",
            "-Zdebug-info-for-profiling", BENCH / "workloads/ledger.rs", "-o", output,
            *([f"-Zprofile-sample-use={profile}"] if profile else [])]


@dataclass(frozen=True)
class Recipe:
    name: str
    compile: Compile
    plain: Path  # The build to compare with.
    profiled: Path
    trace: Path
    options: list[str]
    arguments: list[str]


def recipes(session: Session) -> list[Recipe]:
    def plain(name: str, compile: Compile) -> Path:
        return session.prepared(name, lambda path: run(compile(path, None)))

    def branches(program: Path, arguments: list[str]) -> Path:
        return session.prepared(f"{program.name}.data", lambda path: run(
            [*session.recorder(f"out={path}", f"samples={TRAINING_SAMPLES}", "period=1009"),
             program, *arguments]))

    flat, probes = session.workload("flat"), session.workload("cs-probe")
    addresses = session.prepared("flat.addresses.data", lambda path: run(
        ["perf", "record", "-N", "-e", "cpu-clock:u", "-F", "20000", "-o", path, flat.program,
         "300000", "1"]))
    by_gcc, ledger = plain("services-gcc", gcc), plain("ledger", rustc)
    return [
        Recipe("Clang, AutoFDO", clang(LINES), flat.program, flat.program, flat.data, [],
               SERVICES_TIMED),
        Recipe("Clang, CSSPGO", clang(PROBES), flat.program, probes.program, probes.data, [],
               SERVICES_TIMED),
        Recipe("Clang, address samples", clang(LINES), flat.program, flat.program, addresses,
               ["--use-lbr=false"], SERVICES_TIMED),
        Recipe("GCC, AutoFDO", gcc, by_gcc, by_gcc, branches(by_gcc, SERVICES_TRAINING),
               ["--format=gcc"], SERVICES_TIMED),
        Recipe("rustc, AutoFDO", rustc, ledger, ledger, branches(ledger, LEDGER_TRAINING), [],
               LEDGER_TIMED),
    ]


def optimized(session: Session, recipe: Recipe) -> Path:
    """The program built with profmill's profile. It is built again when the profile changes."""
    name = re.sub(r"\W+", "-", recipe.name.lower())
    profile = session.scratch / f"{name}.prof"
    run(session.generate(recipe.profiled, profile, recipe.trace, *recipe.options))
    digest = hashlib.sha1(profile.read_bytes()).hexdigest()[:12]
    return session.prepared(f"{name}-{digest}", lambda path: run(recipe.compile(path, profile)))


def rebuild(session: Session) -> list[Table]:
    """programs rebuilt with profmill's profiles by Clang, GCC and rustc, against plain builds"""
    def count_instructions(command: Command) -> tuple[int, str]:
        result = run([*counter, *command])
        return int(re.findall(r"(\d+) instructions", result.stderr)[0]), result.stdout

    counter = session.recorder("out=/dev/null", "count=1", "period=1000000000")
    all_recipes = recipes(session)
    with ThreadPoolExecutor(session.threads) as pool:
        builds = list(pool.map(lambda recipe: optimized(session, recipe), all_recipes))
        commands: dict[Path, Command] = {
            program: [program, *recipe.arguments]
            for recipe, build in zip(all_recipes, builds) for program in (recipe.plain, build)}
        counted = dict(zip(commands, pool.map(count_instructions, commands.values())))
    # The programs take turns, so that a slow spell of the machine falls on all of them.
    rounds = [{program: measure_once(command).seconds for program, command in commands.items()}
              for _ in range(session.runs)]
    seconds = {program: statistics.median(times[program] for times in rounds)
               for program in commands}

    table = Table(
        "What the profiles gain",
        {"build": "Build", "plain_seconds": "Plain", "optimized_seconds": "With the profile",
         "time_percent": "Time", "instructions_percent": "Instructions"},
        "Clang and GCC build the services workload, and rustc bench/workloads/ledger.rs. "
        "Instructions are counted under QEMU.")
    for recipe, build in zip(all_recipes, builds):
        (before, expected), (after, output) = counted[recipe.plain], counted[build]
        session.check(output == expected, f"{recipe.name}: the program's output changed")
        session.check(after != before, f"{recipe.name}: the profile had no effect")
        table.rows.append({
            "build": recipe.name, "plain_seconds": seconds[recipe.plain],
            "optimized_seconds": seconds[build],
            "time_percent": 100 * (seconds[build] / seconds[recipe.plain] - 1),
            "plain_instructions": before, "optimized_instructions": after,
            "instructions_percent": 100 * (after / before - 1)})
    return [table]
