"""One ingest or job as a flow run of its own. The update starts it."""

import traceback

from prefect.states import Completed, Failed, State

from tradewind.errors import TradewindError, explain
from tradewind.progress import log, working
from tradewind.redaction import conceal
from tradewind_flows.deploy.attendance import attend
from tradewind_flows.deploy.pools.limits import OUTAGE_SECONDS
from tradewind_flows.executors.containers import REFUSED
from tradewind_flows.executors.prefect_runs import redacting_flow
from tradewind_flows.scheduler.tasks import TaskSpec


@redacting_flow("tradewind-step")
def step(config: str, order: str = "", gpu: bool = False) -> State:
    """Run one task of an update.

    Parameters
    ----------
    config
        The reference to the deployed configuration.
    order
        The path of the task's file, in `orders/` under the root.
    gpu
        Whether the container was promised a GPU.
    """
    try:
        if gpu:
            _require_gpu()
        with attend(config, None, OUTAGE_SECONDS) as (settings, root):
            if not order or not (data := root.read(order)):
                raise TradewindError(f"{root} holds no task '{order}'. Run the update instead.")
            task = TaskSpec.model_validate_json(data)
            with working(task.name) as report:
                task.run(settings, root, "cuda" if gpu else "cpu", report)
    except TradewindError as error:
        return Failed(name=REFUSED, message=conceal(str(error)))
    except Exception as error:
        log.error(traceback.format_exc())
        return Failed(message=explain(error))
    return Completed()


def _require_gpu() -> None:
    import torch

    if not torch.cuda.is_available():
        raise TradewindError(
            f"its container was to have a GPU, but torch {torch.__version__} finds none. "
            "Check `deploy.gpu_image` and the machine's driver, or set `device: cpu`."
        )
