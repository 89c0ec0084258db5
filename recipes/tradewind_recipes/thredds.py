"""Listing the files of a THREDDS server, such as NCAR's GDEX, whose file service has no index."""

from collections.abc import Callable
from urllib.parse import urlsplit
from xml.etree import ElementTree

from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind.sources import File
from tradewind_recipes import retries, transfer

FILE_SERVER = "/fileServer/"
_HREF = "{http://www.w3.org/1999/xlink}href"
_BYTES = {"bytes": 1, "Kbytes": 1e3, "Mbytes": 1e6, "Gbytes": 1e9, "Tbytes": 1e12}
_MOST_FOLDERS = 500


def is_file_server(url: str) -> bool:
    """Return whether an address belongs to the file service of a THREDDS server.

    Parameters
    ----------
    url
        A path or URL.
    """
    return transfer.is_web(url) and FILE_SERVER in urlsplit(url).path


def walk(folder: str, enter: Callable[[str, str], bool]) -> list[File]:
    """List the files in a folder and below it, with the sizes and dates that its catalogues give.

    Parameters
    ----------
    folder
        A URL of the file service, `.../thredds/fileServer/PATH`.
    enter
        Takes the names of a folder and of a subfolder, and returns whether to list the subfolder.

    Raises
    ------
    TradewindError
        If a catalogue cannot be read, or there are too many folders.
    """
    files: list[File] = []
    level, listed = [folder.rstrip("/")], 0
    while level:
        if (listed := listed + len(level)) > _MOST_FOLDERS:
            raise TradewindError(
                f"{redact(folder)} has over {_MOST_FOLDERS} folders. Set `url` to one of them."
            )
        catalogues = dict(zip(level, transfer.in_parallel(_catalogue, level), strict=True))
        level = []
        for place, catalogue in catalogues.items():
            files += [_file(place, each) for each in catalogue.iterfind(".//{*}dataset[@urlPath]")]
            for reference in catalogue.iterfind(".//{*}catalogRef"):
                name, _, rest = reference.get(_HREF, "").partition("/")
                # Other references lead out of the folder.
                is_below = rest == "catalog.xml" and name not in ("", ".", "..")
                if is_below and enter(place.rpartition("/")[2], name):
                    level.append(f"{place}/{name}")
    return sorted(files, key=lambda file: file.url)


def _catalogue(folder: str) -> ElementTree.Element:
    url = f"{folder}/catalog.xml".replace(FILE_SERVER, "/catalog/", 1)
    fs, path = transfer.filesystem(url)
    try:
        catalogue = ElementTree.fromstring(retries.retrying(url, lambda: fs.cat_file(path)))
    except ElementTree.ParseError:
        catalogue = None
    if catalogue is None or not catalogue.tag.endswith("catalog"):
        raise TradewindError(
            f"{redact(url)} is not a THREDDS catalogue. Check the address, or retry later."
        )
    return catalogue


def _file(folder: str, entry: ElementTree.Element) -> File:
    url = f"{folder}/{entry.attrib['urlPath'].rpartition('/')[2]}"
    stated, size = entry.find("{*}dataSize"), None
    if stated is not None and stated.text and stated.get("units") in _BYTES:
        size = round(float(stated.text) * _BYTES[stated.attrib["units"]])
    if modified := entry.findtext("{*}date[@type='modified']"):
        return transfer.Versioned(url=url, size=size, revision=f"{modified} {size}")
    return File(url=url, size=size)
