"""The command of a Kubernetes Job: `prefect flow-run execute`, made safe to be run again.

Kubernetes replaces a pod without asking Prefect, so a pod may start while the API is down, or after
its run has been given up.
"""

import os
import signal
import subprocess
import sys
from uuid import UUID

from tradewind_flows.deploy.outages import ask
from tradewind_flows.deploy.pools.limits import INTERRUPTED, OUTAGE_SECONDS


def main() -> int:
    """Execute the flow run that the worker has named, and return the pod's exit code."""
    run = UUID(os.environ["PREFECT__FLOW_RUN_ID"])
    state = ask(lambda client: client.read_flow_run(run).state, OUTAGE_SECONDS)
    if state and state.is_final():
        return 0
    terminated = []
    with subprocess.Popen(["prefect", "flow-run", "execute"]) as process:

        def terminate(number: int, _: object) -> None:
            terminated.append(number)
            process.terminate()

        signal.signal(signal.SIGTERM, terminate)
    # Prefect exits with 1 when it is interrupted, which the Job could not tell from a failure.
    return INTERRUPTED if terminated and process.returncode else process.returncode


if __name__ == "__main__":
    sys.exit(main())
