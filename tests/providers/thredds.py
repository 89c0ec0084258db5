"""A THREDDS server's file and catalogue services, in the shape of GDEX's recorded replies."""

from datetime import UTC, datetime
from email.utils import formatdate
from functools import partial

_CATALOGUE = """<?xml version="1.0" encoding="UTF-8"?>
<catalog xmlns="http://www.unidata.ucar.edu/namespaces/thredds/InvCatalog/v1.0"
    xmlns:xlink="http://www.w3.org/1999/xlink" version="1.2">
  <service name="all" serviceType="Compound" base="">
    <service name="ncssGrid" serviceType="NetcdfSubset" base="/thredds/ncss/grid/" />
    <service name="fileServer" serviceType="HTTPServer" base="/thredds/fileServer/" />
  </service>
  <dataset name="{name}/">
    <property name="DatasetScan" value="true" />
    <metadata inherited="true"><serviceName>all</serviceName></metadata>
    {entries}
  </dataset>
</catalog>"""
_FILE = """<dataset name="{name}" ID="{path}" urlPath="{path}">
      <dataSize units="Kbytes">{size:.4g}</dataSize>
      <date type="modified">{date:%Y-%m-%dT%H:%M:%SZ}</date>
    </dataset>"""
_FOLDER = '<catalogRef xlink:href="{name}/catalog.xml" xlink:title="{name}" ID="{path}" />'


def offer(server, folder, path):
    """Serve what a folder holds now as the dataset `path`, and return the URL of its files.

    As on the real server, the file service has no index of a folder.
    """
    server.routes[f"/thredds/catalog/{path}/catalog.xml"] = partial(_catalogue, folder, path)
    for entry in folder.iterdir():
        if entry.is_dir():
            offer(server, entry, f"{path}/{entry.name}")
        else:
            server.routes[f"/thredds/fileServer/{path}/{entry.name}"] = partial(_file, entry)
    return f"{server.url}/thredds/fileServer/{path}/"


def _file(path, _):
    return 200, {"Last-Modified": formatdate(path.stat().st_mtime, usegmt=True)}, path.read_bytes()


def _catalogue(folder, path, _):
    entries = (
        (_FOLDER if entry.is_dir() else _FILE).format(
            name=entry.name,
            path=f"{path}/{entry.name}",
            size=entry.stat().st_size / 1e3,
            date=datetime.fromtimestamp(entry.stat().st_mtime, UTC),
        )
        for entry in sorted(folder.iterdir())
    )
    text = _CATALOGUE.format(name=folder.name, entries="\n    ".join(entries))
    return 200, {"Content-Type": "application/xml"}, text.encode()
