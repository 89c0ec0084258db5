"""A release as one zip file, whose readers get that release or an error even if it is replaced.

Plain Zarr takes a missing object for missing values, and a zip file is read in several requests.
So a reader must be stopped whenever the file changes under it:

- One that holds the old file's directory finds another name or CRC-32 in the new file.
- One that takes the directory's length from the old file, and the directory from the new, may get
  only its beginning. `.zgroup`, without which nothing opens, is therefore listed last.
- One that is pickled, as for dask's workers, opens the file again and keeps the old
  metadata. So each chunk ends in a checksum that is seeded with its release's number, and chunks
  that only other releases have are present but invalid.
"""

import io
import json
import zipfile
from collections.abc import Collection, Mapping

from numcodecs import JenkinsLookup3

from tradewind.store.checksums import CONSOLIDATED
from tradewind.store.release_manifest import Release

_FOREIGN_CHUNK = b"Another release has this chunk. Open the store again."


def pack(
    release: Release, store: Mapping[str, bytes], other_chunks: Collection[str], comment: str
) -> bytes:
    """Return the zip file of a release. The same arguments give the same bytes.

    Parameters
    ----------
    release
        Its manifest.
    store
        Its `.zmetadata` and all its chunks, by their path in its Zarr store.
    other_chunks
        The paths of chunks in the releases that a reader may have opened before.
    comment
        The file's comment.
    """
    checksum = JenkinsLookup3(initval=int(release.release))
    metadata = json.loads(store[CONSOLIDATED])["metadata"]
    for name, array in metadata.items():
        if name.endswith(".zarray"):
            # Zarr has room for one last codec, which must be the checksum. As a filter, the
            # compressor reads the same bytes, so nothing is compressed again.
            filters = [*(array["filters"] or ()), *filter(None, [array["compressor"]])]
            array |= {"filters": filters or None, "compressor": checksum.get_config()}
    documents = {CONSOLIDATED: {"zarr_consolidated_format": 1, "metadata": metadata}, **metadata}
    members = {name: json.dumps(document).encode() for name, document in documents.items()}
    chunks = dict.fromkeys(other_chunks, _FOREIGN_CHUNK) | {
        name: bytes(checksum.encode(data)) for name, data in store.items() if _is_chunk(name)
    }
    # Clients read ahead, so what is needed first comes first: metadata, and then the small arrays.
    members |= sorted(chunks.items(), key=lambda chunk: (len(chunk[1]), chunk[0]))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name, release.created.timetuple()[:6]), data)
        archive.filelist.sort(key=lambda member: member.filename == ".zgroup")
        archive.comment = comment.encode()
    return file.getvalue()


def _is_chunk(name: str) -> bool:
    return not name.rpartition("/")[2].startswith(".")
