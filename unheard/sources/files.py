"""Finding files, and getting at their text."""

import codecs
import gzip
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from unheard.errors import InputError
from unheard.sources import limits

BLOCK_BYTES = 16 << 20

_SYSTEM_NAMES = {".ds_store", "thumbs.db", "desktop.ini", "__macosx", "_success", "icon\r"}
_TEMPORARY_ENDINGS = (".tmp", ".part", ".partial", ".filepart", ".crdownload", ".lock", ".swp", "~")


def list_files(paths: Iterable[Path | str]) -> list[Path]:
    """The given files, and those anywhere under the given folders in order of their paths."""
    files: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        found = files_under(path, _refuse) if path.is_dir() else [path]
        if not found:
            raise InputError(f"The folder {path} holds no files. Put the exports in it.")
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def files_under(
    folder: Path, on_unlistable: Callable[[Path, InputError], None], *, with_hidden: bool = False
) -> list[Path]:
    """In order of their paths, without the system's own files, or hidden and temporary ones."""

    def report(error: OSError) -> None:
        why = f"{error.filename} cannot be listed: {error.strerror}. Check its path and rights."
        on_unlistable(Path(error.filename), InputError(why))

    def is_wanted(name: str) -> bool:
        name = name.lower()
        if name in _SYSTEM_NAMES or name.startswith(("~$", "._")):
            return False
        return with_hidden or not (name.startswith(".") or name.endswith(_TEMPORARY_ENDINGS))

    files = []
    for parent, folders, names in os.walk(folder, onerror=report):
        folders[:] = [name for name in folders if is_wanted(name)]
        files += [Path(parent, name) for name in names if is_wanted(name)]
    return sorted(files)


def _refuse(_folder: Path, error: InputError) -> None:
    raise error


def signature(path: Path) -> bytes:
    """The first bytes of a file, which tell its kind better than its name does."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file. Save the export to a file and name that.")
    try:
        with path.open("rb") as file:
            return file.read(4)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def is_gzipped(path: Path) -> bool:
    return signature(path).startswith(b"\x1f\x8b")


def text_blocks(path: Path, encoding: str | None, notes: list[str]) -> Iterator[bytes]:
    """A text file, gzipped or not, as blocks of UTF-8 that end between characters."""
    blocks = _blocks(path)
    for block in blocks:
        if encoding or not block.isascii():
            break
        yield block  # reads the same in every encoding on offer
    else:
        return
    if not encoding:
        encoding = _encoding_of(block, path)
        if encoding == "cp1252":
            notes.append(
                f"{path} was read as Windows-1252. If it is in another alphabet, name its "
                "encoding in the source setting `encoding`."
            )
    if codecs.lookup(encoding).name == "utf-8":  # the parsers check it, at no extra cost
        yield block.removeprefix(codecs.BOM_UTF8)
        yield from blocks
        return
    try:
        for text in codecs.iterdecode(chain([block], blocks), encoding):
            yield text.removeprefix("\ufeff").encode()
    except UnicodeError:
        raise undecodable(path) from None


def undecodable(file: object) -> InputError:
    """The refusal of bytes that are not text as expected."""
    return InputError(
        f"{file} is not text in one known encoding. Save it as CSV in UTF-8, or name its "
        "encoding in the source setting `encoding`."
    )


def _encoding_of(block: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    # With next to nothing to score, the first candidate that decodes every byte wins. Scoring
    # would now and then prefer a wrong code page to UTF-8 full of emoji, or to Windows-1252.
    match = from_bytes(
        block,
        steps=1,
        chunk_size=1,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise undecodable(path)
    return match.encoding


def _blocks(path: Path) -> Iterator[bytes]:
    packed = is_gzipped(path)
    size = 0
    try:
        with path.open("rb") as raw, gzip.GzipFile(fileobj=raw) if packed else raw as stream:
            while block := stream.read(BLOCK_BYTES):
                # Two ASCII bytes end a character in UTF-8 and UTF-16 alike.
                tail = bytearray(block[-2:])
                while not tail[-2:].isascii() and len(tail) < limits.ROW_BYTES:
                    if not (pair := stream.read(2)):
                        break
                    tail += pair
                size += len(block)
                if size > max(limits.GZIP_FREE_BYTES, limits.GZIP_RATIO * raw.tell()):
                    raise InputError(
                        f"{path} unpacks to more than the limit of {limits.GZIP_RATIO} times its "
                        "size. If it really is an export, unpack it first."
                    )
                yield block + tail[2:] if tail[2:] else block
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{path} is damaged or cut short. Export or copy it again.") from None
