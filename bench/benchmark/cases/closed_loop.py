"""What the profiles are worth: programs rebuilt with them, against the plain builds."""
import hashlib
import re
import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..measuring import Command, cpu_seconds, run
from ..session import BENCH, Session
from ..tables import Table

LINES = ["-fdebug-info-for-profiling", "-funique-internal-linkage-names"]
PROBES = ["-fpseudo-probe-for-profiling"]
TRAINING_SAMPLES = 200_000
ROUNDS_PER_RUN = 3  # The differences are a few percent.
LEAST_EFFECT = 0.001  # Even a copy under another path runs a few instructions more or fewer.
# The second argument is a seed: the profiles come from other requests than the timed ones.
SERVICES_TRAINING, SERVICES_TIMED = ["100000000", "1"], ["20000", "77"]
SERVICES_SAMPLED = ["150000", "1"]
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
class Training:
    program: Path
    trace: Path


@dataclass(frozen=True)
class Recipe:
    name: str
    compile: Compile
    plain: Path  # The build to compare with.
    training: Training
    options: list[str]
    arguments: list[str]


def recipes(session: Session, pool: ThreadPoolExecutor) -> list[Recipe]:
    """A profile fits only the source that it came from, so these builds are the case's own."""
    def trained(name: str, compile: Compile, stacks: int, arguments: list[str]) -> Training:
        program = session.prepared(name, lambda path: run(compile(path, None)))
        return Training(program, session.prepared(f"{name}.data", lambda path: run(
            [*session.recorder(f"out={path}", f"samples={TRAINING_SAMPLES}", "period=1009",
                               f"stacks={stacks}"), program, *arguments])))

    lines, probes, by_gcc, ledger = pool.map(lambda job: trained(*job), [
        ("services-lines", clang(LINES), 0, SERVICES_TRAINING),
        ("services-probes", clang(PROBES), 1, SERVICES_TRAINING),
        ("services-gcc", gcc, 0, SERVICES_TRAINING), ("ledger", rustc, 0, LEDGER_TRAINING)])
    addresses = Training(lines.program, session.prepared("addresses.data", lambda path: run(
        ["perf", "record", "-N", "-e", "cpu-clock:u", "-F", "20000", "-o", path, lines.program,
         *SERVICES_SAMPLED])))
    return [
        Recipe("Clang, AutoFDO", clang(LINES), lines.program, lines, [], SERVICES_TIMED),
        Recipe("Clang, CSSPGO", clang(PROBES), lines.program, probes, [], SERVICES_TIMED),
        Recipe("Clang, address samples", clang(LINES), lines.program, addresses,
               ["--use-lbr=false"], SERVICES_TIMED),
        Recipe("GCC, AutoFDO", gcc, by_gcc.program, by_gcc, ["--format=gcc"], SERVICES_TIMED),
        Recipe("rustc, AutoFDO", rustc, ledger.program, ledger, [], LEDGER_TIMED),
    ]


def optimized(session: Session, recipe: Recipe) -> Path:
    """The program built with profmill's profile. It is built again when the profile changes."""
    name = re.sub(r"\W+", "-", recipe.name.lower())
    profile = session.scratch / f"{name}.prof"
    run(session.generate(recipe.training.program, profile, recipe.training.trace, *recipe.options))
    digest = hashlib.sha1(profile.read_bytes()).hexdigest()[:12]
    return session.prepared(f"{name}-{digest}", lambda path: run(recipe.compile(path, profile)))


def rebuild(session: Session) -> list[Table]:
    """programs rebuilt with profmill's profiles by Clang, GCC and rustc, against plain builds"""
    def count_instructions(command: Command) -> tuple[int, str]:
        result = run([*counter, *command])
        return int(re.findall(r"(\d+) instructions", result.stderr)[0]), result.stdout

    counter = session.recorder("out=/dev/null", "count=1", "period=1000000000")
    with ThreadPoolExecutor(session.threads) as pool:
        all_recipes = recipes(session, pool)
        builds = list(pool.map(lambda recipe: optimized(session, recipe), all_recipes))
        commands: dict[Path, Command] = {
            program: [program, *recipe.arguments]
            for recipe, build in zip(all_recipes, builds) for program in (recipe.plain, build)}
        counted = dict(zip(commands, pool.map(count_instructions, commands.values())))
    # The programs take turns, so that a slow spell of the machine falls on all of them.
    rounds = [{program: cpu_seconds(command) for program, command in commands.items()}
              for _ in range(ROUNDS_PER_RUN * session.runs)]
    seconds = {program: statistics.median(times[program] for times in rounds)
               for program in commands}

    table = Table(
        "What the profiles gain",
        {"build": "Build", "plain_seconds": "Plain", "optimized_seconds": "With the profile",
         "time_percent": "Time", "instructions_percent": "Instructions"},
        "Clang and GCC build the services workload, and rustc bench/workloads/ledger.rs. "
        f"Times are the median CPU time of {len(rounds)} runs. "
        "Instructions are counted under QEMU.")
    for recipe, build in zip(all_recipes, builds):
        (before, expected), (after, output) = counted[recipe.plain], counted[build]
        session.check(output == expected, f"{recipe.name}: the program's output changed")
        session.check(abs(after / before - 1) > LEAST_EFFECT,
                      f"{recipe.name}: the profile had no effect")
        table.rows.append({
            "build": recipe.name, "plain_seconds": seconds[recipe.plain],
            "optimized_seconds": seconds[build],
            "time_percent": 100 * (seconds[build] / seconds[recipe.plain] - 1),
            "plain_instructions": before, "optimized_instructions": after,
            "instructions_percent": 100 * (after / before - 1)})
    return [table]
