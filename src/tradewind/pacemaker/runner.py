"""The time loop of every experiment: step the emulator, record its output and save restarts."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tradewind.errors import TradewindError
from tradewind.pacemaker import clock
from tradewind.pacemaker.emulator import Arrays, Emulator, Samples
from tradewind.pacemaker.recorder import Recorder, Run, Write, nest, part
from tradewind.pacemaker.stopping import Stopping, uninterrupted
from tradewind.progress import Report

Save = Callable[[Arrays, int | None], None]
"""Takes a restart, once all earlier maps are written, and the year if one has just begun."""


def simulate(
    emulator: Emulator,
    run: Run,
    write: Write,
    save: Save = lambda *_: None,
    restart: Arrays | None = None,
    progress: Report = lambda *_: None,
) -> Recorder:
    """Run to the end of the record, from the start or from a restart.

    `write` and `save` are called in order from one other thread, at most one step behind. On a
    signal, the run finishes its step and saves a restart before the signal takes effect.

    Parameters
    ----------
    emulator
        The model to step.
    run
        The members, years, nudging and variables.
    write
        Receives the daily and monthly means. The last step may give maps beyond the record.
    save
        Receives a restart at each new year, and when the run is stopped.
    restart
        Arrays that `save` received earlier, to resume from.
    progress
        Receives the number of finished years and the total.

    Returns
    -------
    Recorder
        It holds the SST climatology, if the run asks for one.
    """
    if restart:
        time = clock.from_seconds(int(restart["run/time"]), run.calendar)
        state = emulator.restore(part(restart, "state"))
    else:
        time = clock.new_year(run.start, run.calendar)
        state = emulator.start(run.members, time, run.nudging)
    recorder = Recorder(run, emulator.variables, write, part(restart or {}, "recorder"))

    def record(
        fetch: Callable[[], Mapping[str, Samples]],
        now: clock.Time,
        saved: Arrays | None,
        new_year: int | None,
    ) -> None:
        recorder.add(fetch(), now)
        if saved is not None:
            when = {"time": np.array(clock.to_seconds(now))}
            save(nest({"run": when, "state": saved, "recorder": recorder.save()}), new_year)

    def advance(told_to_stop: Stopping) -> None:
        nonlocal state, time
        with ThreadPoolExecutor(1, "recorder") as thread:
            pending, stopping = thread.submit(lambda: None), False
            while (year := clock.year_of(time)) <= last and not stopping:
                try:
                    step = emulator.step(state, time, run.nudging)
                finally:
                    pending.result()  # an error in the previous step may be the real cause
                if not step.end > time:
                    raise TradewindError(
                        f"the emulator's step from {time} does not advance. Fix its `Step.end`."
                    )
                state, time = (
                    step.state,
                    clock.from_seconds(clock.to_seconds(step.end), run.calendar),
                )
                reached, stopping = clock.year_of(time), told_to_stop()
                new_year = reached if reached > year else None
                saved = emulator.save(state) if stopping or new_year is not None else None
                pending = thread.submit(record, step.fetch, time, saved, new_year)
                progress(reached - run.start, last + 1 - run.start)
            pending.result()

    last = run.record[1]
    uninterrupted(advance)
    # A container's first process survives a SIGTERM that it does not handle, and so gets here.
    if clock.year_of(time) <= last:
        raise TradewindError(f"was stopped by a signal at {str(time)[:10]}. Run again to resume.")
    return recorder
