"""The Pangeo catalogue and an ESGF index with two data nodes, on a loopback server."""

import hashlib
import json
import os
import tempfile
import zlib
from itertools import groupby
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import xarray as xr

from tradewind.climate.time_axis import decode

COLUMNS = (
    *("activity_id", "institution_id", "source_id", "experiment_id", "member_id", "table_id"),
    *("variable_id", "grid_label", "zstore", "dcpp_init_year", "version"),
)
NODES = ("origin", "replica")
_FACETS = {"project", "type", "source_id", "experiment_id", "member_id", "table_id", "variable_id"}
_KEYWORDS = {"format", "distrib", "limit", "offset"}


def facets(dataset):
    """The levels of a run's folder, from its attributes."""
    attrs = dataset.attrs | {"member_id": dataset.attrs["variant_label"]}
    return {name: attrs[name] for name in COLUMNS[:8]}


def years_of(dataset):
    return decode(dataset.time).months // 12


def file_name(dataset):
    first, last = (f"{m // 12:04}{m % 12 + 1:02}" for m in decode(dataset.time).months[[0, -1]])
    start = "{variable_id}_{table_id}_{source_id}_{experiment_id}_{member_id}_{grid_label}"
    return f"{start.format(**facets(dataset))}_{first}-{last}.nc"


def version_folder(dataset, version):
    return "/".join(["CMIP6", *facets(dataset).values(), f"v{version}"])


def backdate(path):
    """A server's date proves that a file is unchanged only once it is a few seconds old."""
    age = zlib.crc32(path.read_bytes()) % 10**8
    os.utime(path, (1.6e9 + age, 1.6e9 + age))


class Provider:
    """`server` serves `folder`. Datasets are given with undecoded times and CMIP6's attributes."""

    def __init__(self, folder, server, page=50):
        self.folder, self.server, self.page = Path(folder), server, page
        self.rows, self.documents = [], []
        self.catalogue = self.folder / "cmip6" / "pangeo-cmip6.csv"
        self.catalogue.parent.mkdir(parents=True, exist_ok=True)
        self.write_catalogue()
        server.routes["/esg-search/search"] = self.answer
        self.settings = {
            "catalogue": f"{server.url}/cmip6/pangeo-cmip6.csv",
            "esgf": [f"{server.url}/esg-search/search"],
        }

    def in_cloud(self, dataset, version=20190101):
        """Write a store in chunks of 215 months, like Pangeo, list it, and return its folder."""
        path = f"cmip6/{version_folder(dataset, version)}/"
        field = dataset[dataset.variable_id]
        chunks = {field.name: {"chunks": (215, *field.shape[1:])}}
        dataset.drop_encoding().to_zarr(
            self.folder / path, zarr_format=2, consolidated=True, encoding=chunks
        )
        self.rows.append([*facets(dataset).values(), f"{self.server.url}/{path}", "", str(version)])
        self.write_catalogue()
        return self.folder / path

    def write_catalogue(self):
        self.catalogue.write_text("".join(f"{','.join(row)}\n" for row in (COLUMNS, *self.rows)))
        backdate(self.catalogue)

    def on_esgf(self, *files, version=20190101, latest=True):
        """Publish one version on both nodes, and return the original's paths."""
        place = version_folder(files[0], version)
        instance, paths = place.replace("/", "."), []
        for dataset in files:
            paths.append(self.folder / "thredds" / NODES[0] / place / file_name(dataset))
            copy = self.folder / "thredds" / NODES[1] / place / paths[-1].name
            for path in (paths[-1], copy):
                path.parent.mkdir(parents=True, exist_ok=True)
            dataset.drop_encoding().to_netcdf(paths[-1], engine="netcdf4")
            copy.hardlink_to(paths[-1])
        for node in NODES:
            # Recorded replies give facets as lists of one item. Clients allow for scalars too.
            wrap = (lambda value: [value]) if node == "origin" else (lambda value: value)
            shared = {name: wrap(value) for name, value in facets(files[0]).items()}
            shared |= {"project": wrap("CMIP6"), "data_node": node, "replica": node != "origin"}
            shared |= {"latest": latest, "retracted": False, "score": 1.0}
            shared |= {"index_node": "index", "_timestamp": "2020-03-10T02:04:16.724Z"}
            shared |= {"variant_label": shared["member_id"], "mip_era": wrap("CMIP6")}
            dataset_id = f"{instance}|{node}"
            master = instance.rpartition(".")[0]
            whole = {"type": "Dataset", "id": dataset_id, "instance_id": instance}
            whole |= {"master_id": master, "title": master, "version": str(version)}
            whole |= {"number_of_files": len(files), "number_of_aggregations": 2}
            whole |= {"access": ["HTTPServer", "GridFTP", "OPENDAP"]}
            whole |= {"url": [f"{self.server.url}/{instance}.xml|application/xml+thredds|THREDDS"]}
            self.documents.append(shared | whole)
            for path in paths:
                address = f"{self.server.url}/thredds/{node}/{place}/{path.name}"
                described = {
                    "type": "File",
                    "id": f"{instance}.{path.name}|{node}",
                    "instance_id": f"{instance}.{path.name}",
                    "version": "1",  # a file's own, which is not its dataset's
                    "dataset_id": dataset_id,
                    "title": path.name,
                    "size": path.stat().st_size,
                    "checksum": wrap(hashlib.sha256(path.read_bytes()).hexdigest()),
                    "checksum_type": wrap("SHA256"),
                    "url": [
                        f"{address}.html|application/opendap-html|OPENDAP",
                        f"gsiftp://127.0.0.1:9//{place}/{path.name}|application/gridftp|GridFTP",
                        f"globus:{node}/{place}/{path.name}|Globus|Globus",
                        f"{address}|application/netcdf|HTTPServer",
                    ],
                }
                self.documents.append(shared | described)
        return paths

    def retract(self, version):
        """Mark the original's record as retracted. Its replica's record does not yet."""
        for document in self.documents:
            if document["type"] == "Dataset" and f".v{version}|origin" in document["id"]:
                document |= {"retracted": True, "latest": False}

    def answer(self, request):
        """Like ORNL's bridge, it refuses parameters that it does not know."""
        query = dict(parse_qsl(urlsplit(request.path).query))
        if set(query) - _FACETS - _KEYWORDS or query["format"] != "application/solr+json":
            return 422, {}, b"unknown parameter"
        found = [
            document
            for document in self.documents
            if all(document[name] in (query[name], [query[name]]) for name in _FACETS & set(query))
        ]
        start = int(query.get("offset", 0))
        page = found[start : start + min(self.page, int(query.get("limit", 10)))]
        reply = {"response": {"numFound": len(found), "start": start, "docs": page}}
        reply["response"]["maxScore"] = 1.0
        reply |= {"responseHeader": {"status": 0, "QTime": 1, "params": query}, "facet_counts": {}}
        return 200, {"Content-Type": "application/json"}, json.dumps(reply).encode()


def publish(world, folder, server, names):
    """Serve a world's models under real names (real name -> SYNTH-x). Returns `cmip6` settings.

    ESGF has every run, and alone has piClim-histall, amip-piForcing and the years after 2100.
    Every second model published those years as a later version.
    """
    provider = Provider(folder, server)
    with tempfile.TemporaryDirectory() as scratch:
        world.write(scratch)
        for position, (name, synthetic) in enumerate(names.items()):
            paths = sorted(Path(scratch, "cmip6", synthetic).iterdir())
            for _, run in groupby(paths, key=lambda path: path.name.rpartition("_")[0]):
                files = [xr.load_dataset(path, decode_times=False) for path in run]
                full = xr.concat(files, "time", "minimal", "minimal", "override")
                _publish_run(provider, full.assign_attrs(source_id=name), position % 2)
    return provider.settings


def _publish_run(provider, run, continued_later):
    extension = (years_of(run) > 2100) & (run.experiment_id == "ssp585")
    usual, *later = (run.isel(time=np.flatnonzero(m)) for m in (~extension, extension) if m.any())
    if run.experiment_id not in ("piClim-histall", "amip-piForcing"):
        provider.in_cloud(usual)
    if later and continued_later:
        provider.on_esgf(usual, latest=False)
        provider.on_esgf(*later, version=20210101)
    else:
        provider.on_esgf(usual, *later)
