"""Arguments that several commands share."""

import click

files = click.argument("files", nargs=-1, required=True)
variable = click.option("--variable", metavar="NAME", help="Needed only if a file is ambiguous.")
output = click.option("-o", "--output", required=True, metavar="OUT.zarr", help="A path or URL.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
