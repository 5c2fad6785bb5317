"""A private Slurm cluster of two nodes, on loopback."""
import contextlib
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from .commands import run
from .programs import build, source_file

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} CPUs=2
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} CPUs=2
PartitionName=night Nodes=n1,n2 Default=YES State=UP
"""

# The daemons listen on the address of the host's name, which in a container is not loopback.
HOST_NAME = """
#include <stdio.h>
int gethostname(char *name, size_t size) { return snprintf(name, size, "localhost") < 0; }
"""


def wait_until(condition, what, seconds=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for _ in range(count)]


class Cluster:
    def __init__(self, folder):
        self.environment = {"SLURM_CONF": str(folder / "slurm.conf")}

    def command(self, *words, **options):
        return run(*words, env=self.environment, **options).stdout

    def jobs(self):
        return self.command("squeue", "--noheader", "--array", "--format=%i").split()

    def set_partition(self, state):
        self.command("scontrol", "update", "PartitionName=night", f"State={state}")


@contextlib.contextmanager
def daemon(*command, env):
    """Ends with the block, or with this process if that is killed."""
    process = subprocess.Popen(
        ["/usr/bin/setpriv", "--pdeathsig=TERM", f"/usr/sbin/{command[0]}", *command[1:]], env=env,
        stdin=subprocess.DEVNULL)
    try:
        yield
    finally:
        process.terminate()
        try:
            process.wait(30)
        finally:
            process.kill()


@contextlib.contextmanager
def running_cluster():
    host_name = build(source_file("host_name.c", HOST_NAME), "-shared", "-fPIC", name="host.so")
    with contextlib.ExitStack() as stack:
        # munged wants a short path that everybody may enter, which pytest's folders are not.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp")))
        folder.chmod(0o755)
        for name in "state", "n1", "n2":
            (folder / name).mkdir()
        (folder / "slurm.conf").write_text(CONFIGURATION.format(
            user=pwd.getpwuid(os.getuid()).pw_name, folder=folder, ports=free_ports(3)))
        cluster = Cluster(folder)
        # LD_PRELOAD cannot hold a path with a space.
        environment = {**cluster.environment, "LD_PRELOAD": shutil.copy(host_name, folder)}
        run("/usr/sbin/mungekey", "--create", f"--keyfile={folder}/munge.key")
        stack.enter_context(daemon(
            "munged", "--foreground", f"--socket={folder}/munge.socket",
            *(f"--{part}-file={folder}/munge.{part}" for part in ("key", "pid", "seed")), env={}))
        wait_until((folder / "munge.socket").exists, "munged")
        stack.enter_context(daemon("slurmctld", "-D", env=environment))
        wait_until(lambda: "UP" in cluster.command("scontrol", "ping", status=None), "slurmctld")
        for node in "n1", "n2":
            stack.enter_context(daemon("slurmd", "-D", "-N", node, env=environment))
        wait_until(lambda: cluster.command("sinfo", "-hN", "-o%t").split() == ["idle"] * 2, "nodes")
        try:
            yield cluster
        finally:
            cluster.command("scancel", "--partition=night")
            wait_until(lambda: not cluster.jobs(), "the last jobs")
