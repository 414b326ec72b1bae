"""Folders and archives of fixtures. A content is bytes, a fixture's name, or a Link."""

import gzip
import io
import lzma
import stat
import sys
import tarfile
import zipfile

from tests.matching.editing import FIXTURES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESS = {"tar": bytes, "gz": gzip.compress, "xz": lambda data: lzma.compress(data, preset=0), "zst": zstd.compress}
KINDS = ("folder", "zip", *COMPRESS)


class Link(str):
    pass


def content(given):
    return (FIXTURES / given).read_bytes() if isinstance(given, str) else given


def folder(path, files):
    path.mkdir(exist_ok=True)
    for name, given in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).symlink_to(given) if isinstance(given, Link) else (path / name).write_bytes(content(given))
    return str(path)


def tar_bytes(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, given in files.items():
            info, data = tarfile.TarInfo(name), b"" if isinstance(given, Link) else content(given)
            if isinstance(given, Link):
                info.type, info.linkname = tarfile.SYMTYPE, given
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return packed.getvalue()


def pack(path, files, kind, method=zipfile.ZIP_DEFLATED):
    if kind == "folder":
        return folder(path, files)
    if kind == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, given in files.items():
                info = zipfile.ZipInfo(name)
                info.external_attr = (stat.S_IFLNK if isinstance(given, Link) else stat.S_IFREG) << 16
                archive.writestr(info, given if isinstance(given, Link) else content(given), method)
    else:
        path.write_bytes(COMPRESS[kind](tar_bytes(files)))
    return str(path)
