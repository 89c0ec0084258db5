"""The command that checks an emulator before a long run."""

from tradewind_flows.cli.options import echo, suite_command


@suite_command
def check_emulator(config: str, root: str | None, as_json: bool) -> None:
    """Try the pacemaker's emulator for a few steps, and measure its cost for `plan`.

    It exits 1 if the emulator fails a check.
    """
    from tradewind.progress import log_to_console
    from tradewind_flows import check_emulator

    log_to_console()
    echo(report := check_emulator.check_emulator(config, root), as_json)
    if not all(check.ok for check in report.checks):
        raise SystemExit(1)
