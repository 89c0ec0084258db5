"""A Slurm cluster of one node, and an image for Apptainer.

All of this runs under `tests/cluster/isolate`, so ports are fixed, mounts are private, and no
daemon needs to be stopped.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

from tests.conftest import REPOSITORY
from tests.orchestration import eventually

assert socket.gethostname() == "rig", "run this with `make test-slurm`"

FOLDER, TOOLS = Path(os.environ["RIG"]), Path(os.environ["SLURM_TOOLS"])

# The node's cores, memory and GPU are only declared. A job in `urgent` pre-empts those in `work`.
# The build that scrontab comes from cannot authenticate with munge, and the network is private.
_SLURM_CONF = f"""\
ClusterName=rig
SlurmctldHost=rig(127.0.0.1)
SlurmUser=root
AuthType=auth/none
StateSaveLocation=/var/lib/slurm/state
SlurmdSpoolDir=/var/lib/slurm/spool
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=sched_interval=2,bf_interval=2,batch_sched_delay=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
ScronParameters=enable
GresTypes=gpu
MailProg=/bin/true
SlurmctldLogFile={FOLDER}/slurmctld.log
SlurmdLogFile={FOLDER}/slurmd.log
NodeName=rig NodeAddr=127.0.0.1 CPUs=4 RealMemory=64000 Gres=gpu:1
PartitionName=work Nodes=rig Default=YES PriorityTier=1
PartitionName=gpus Nodes=rig PriorityTier=1
PartitionName=brief Nodes=rig PriorityTier=1 MaxTime=30
PartitionName=urgent Nodes=rig PriorityTier=2 PreemptMode=OFF
"""


def command(*words, given=None):
    done = subprocess.run(words, input=given, capture_output=True, text=True)
    assert done.returncode == 0, f"{words}: {done.stdout}{done.stderr}"
    return done.stdout


def start():
    # Slurm looks for its plug-ins and its step daemon under /usr.
    command("mount", "-t", "overlay", "-o", f"ro,lowerdir={TOOLS}/debian/usr:/usr", "usr", "/usr")
    # Slurm's look-ups find no address on a machine that has only 127.0.0.1.
    command("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
    for folder in ("/etc/slurm", "/etc/munge", "/run/munge", "/var/lib/munge", "/var/log/munge"):
        Path(folder).mkdir(exist_ok=True)
    Path("/var/lib/slurm").mkdir()
    Path("/etc/slurm/slurm.conf").write_text(_SLURM_CONF)
    Path("/etc/slurm/cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    Path("/etc/slurm/gres.conf").write_text("Name=gpu File=/dev/null\n")
    os.environ["SLURM_CONF"] = "/etc/slurm/slurm.conf"
    command("mungekey", "--create", "--force")
    for daemon in (["munged", "--force"], ["slurmctld"], ["slurmd"]):
        command(*daemon)
    eventually(lambda: "idle" in command("sinfo", "--noheader", "--format=%T"))


def write_image():
    """Return the `apptainer` section for a thin image, which borrows this machine's Python."""
    image = FOLDER / "an image"
    for folder in ("etc", "tmp", "proc", "sys", "dev", "var/tmp", "root"):
        (image / folder).mkdir(parents=True)
    for folder in ("bin", "lib", "lib64"):
        (image / folder).symlink_to(f"usr/{folder}")
    for name in ("passwd", "group", "hosts"):
        (image / "etc" / name).touch()
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    wanted = {Path(p) for p in ("/usr", REPOSITORY, sys.prefix, sys.base_prefix, *libraries)}
    return {
        "image": str(image),
        "binds": sorted(str(path) for path in wanted if not wanted & set(path.parents)),
        # Without the host's /tmp and home, a job sees only the folders that it was given.
        "arguments": ["--no-privs", "--contain", "--env", f"PATH={sys.prefix}/bin:/usr/bin"],
    }
