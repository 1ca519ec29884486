"""Files, streamed both ways in constant memory."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator
from pathlib import Path

import httpx

from ._connection import Connection, get, path
from ._errors import Misconfigured
from ._hubs import Request
from ._options import FilePath, Files
from ._records import File

CHUNK_BYTES = 256 << 10


async def upload(connection: Connection, source: FilePath | bytes, name: str | None) -> File:
    if isinstance(source, bytes):
        if name is None:
            raise Misconfigured("bytes need a `name`, from which their media type comes")
        return await connection.call(File, Request("POST", path("files"), query={"name": name}, body=source))
    file = Path(source)
    size = file.stat().st_size
    # A pipe can be read only once, and it and the files of /proc claim to be empty.
    if not file.is_file() or size == 0:
        return await upload(connection, await asyncio.to_thread(file.read_bytes), name or file.name)

    async def chunks() -> AsyncIterator[bytes]:
        with await asyncio.to_thread(file.open, "rb") as stream:
            while (left := size - stream.tell()) > 0:
                if not (chunk := await asyncio.to_thread(stream.read, min(left, CHUNK_BYTES))):
                    raise OSError(f"{file} got shorter while it was being sent")
                yield chunk

    # A stated length lets the hub refuse a file that is too large before it is sent.
    query, headers = {"name": name or file.name}, {"Content-Length": str(size)}
    return await connection.call(File, Request("POST", path("files"), query=query, headers=headers, body=chunks))


async def ids(connection: Connection, files: Files) -> list[str]:
    several = [files] if isinstance(files, str | os.PathLike | File) else files
    return [(one if isinstance(one, File) else await upload(connection, one, None)).id for one in several]


async def save(connection: Connection, file: str, target: Path) -> None:
    """Nothing has the name until all of it is there."""
    draft = target.with_name(f".errandry-{secrets.token_hex(8)}")

    async def write(response: httpx.Response) -> None:
        with draft.open("wb") as stream:
            async for chunk in response.aiter_bytes():
                await asyncio.to_thread(stream.write, chunk)

    try:
        await connection.send(get("files", file), write)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
