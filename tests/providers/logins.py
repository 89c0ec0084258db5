"""The two services that need a login, on a loopback server, for their real clients."""

import json
from functools import partial
from urllib.parse import parse_qs, urlsplit

from tests.servers import Handler

CREDENTIALS = {"CDSAPI_KEY": "cds-secret-key", "EARTHDATA_TOKEN": "earthdata-secret-token"}
"""The environment that the services accept."""


class _Posting(Handler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_head()


def as_json(value, status=200):
    return status, {"Content-Type": "application/json"}, json.dumps(value).encode()


def climate_data_store(server, collection, end, make):
    """Offer a dataset up to the date `end`. `make(request)` gives the bytes of a request's file.

    Returns the address of the API. `server.orders` lists the requests that it has had.
    """
    if not hasattr(server.RequestHandlerClass.func, "do_POST"):
        server.RequestHandlerClass = partial(_Posting, **server.RequestHandlerClass.keywords)
    orders = vars(server).setdefault("orders", [])
    process, routes = f"/cds/retrieve/v1/processes/{collection}", server.routes

    def submit(handler):
        if handler.headers["PRIVATE-TOKEN"] != CREDENTIALS["CDSAPI_KEY"]:
            return as_json({"title": "permission denied"}, 401)
        orders.append(request := json.loads(handler.body)["inputs"])
        job, content = f"/cds/retrieve/v1/jobs/{len(orders)}", make(request)
        asset = {"href": f"{server.url}{job}.nc?signature=cds-secret", "file:size": len(content)}
        routes[job] = lambda _: as_json({"status": "successful", "links": []})
        routes[f"{job}/results"] = lambda _: as_json({"asset": {"value": asset}})
        routes[f"{job}.nc"] = lambda _: (200, {}, content)
        return as_json({"links": [{"rel": "monitor", "href": server.url + job}]}, 201)

    extent = {"temporal": {"interval": [["1940-01-01T00:00:00Z", f"{end}T00:00:00Z"]]}}
    routes["/cds/catalogue/v1/messages"] = lambda _: as_json({"messages": []})
    routes[f"/cds/catalogue/v1/collections/{collection}"] = lambda _: as_json({"extent": extent})
    routes[process] = lambda _: as_json({"id": collection})
    routes[f"{process}/execution"] = submit
    return f"{server.url}/cds"


def earthdata(server, folder, name, parameters):
    """Offer the files of `folder/name` to a search with these parameters, and guard them.

    Returns the address of the search.
    """

    def guard(handler):
        if handler.headers["Authorization"] != f"Bearer {CREDENTIALS['EARTHDATA_TOKEN']}":
            return 401, {}, b"<html>Earthdata Login</html>"
        return None

    def search(handler):
        query = {k.rstrip("[]"): v[0] for k, v in parse_qs(urlsplit(handler.path).query).items()}
        if not parameters.items() <= query.items():
            return as_json({"items": []})
        items = []
        for path in sorted((folder / name).rglob("*.nc*")):
            route = f"/{path.relative_to(folder)}"
            server.routes.setdefault(route, guard)
            size = {"Size": path.stat().st_size / 2**20, "SizeUnit": "MB"}
            granule = {
                "RelatedUrls": [{"Type": "GET DATA", "URL": server.url + route}],
                "DataGranule": {"ArchiveAndDistributionInformation": [size]},
            }
            items.append({"meta": {"revision-id": int(path.stat().st_mtime)}, "umm": granule})
        return as_json({"items": items})

    server.routes[f"/cmr/{name}/granules.umm_json"] = search
    return f"{server.url}/cmr/{name}/"
