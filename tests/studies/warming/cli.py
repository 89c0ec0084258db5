"""The toy study's command."""

import click


@click.command()
def warming():
    """Say what the study is."""
    click.echo("A toy study.")


COMMANDS = [warming]
