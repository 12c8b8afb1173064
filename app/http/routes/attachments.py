"""Pictures and recordings."""

from typing import Annotated

from fastapi import Depends, Path, Query, Request, Response

from nightfold.http.caller import Caller, UserId
from nightfold.http.operations import Operations, Payload
from nightfold.language.media.file_types import media_type
from nightfold.schemas.events import Attachment
from nightfold.schemas.keys import Rights

operation = Operations("Attachments", "Upload a file on its own, then cite the answer in `attachments`.")
_BYTES = "application/octet-stream"


async def _content(request: Request) -> bytes:
    return await request.body()


@operation("POST /v1/attachments", Rights.WRITE, status=201, payload=Payload.FILE)
def upload_attachment(
    caller: Caller,
    user_id: UserId,
    content: Annotated[bytes, Depends(_content)],
    name: Annotated[str | None, Query(max_length=1024, description="A file name, for people.")] = None,
) -> Attachment:
    """The body is the file itself. Its type is read from the bytes, never from a header or the name."""
    return caller.engine.attachments.upload(caller.scope(user_id), content, name)


@operation(
    "GET /v1/attachments/{digest}",
    Rights.READ,
    response_class=Response,
    responses={200: {"description": "The file.", "content": {"image/*": {}, "audio/*": {}, _BYTES: {}}}},
)
def download_attachment(
    caller: Caller, digest: Annotated[str, Path(pattern="^[0-9a-f]{64}$")], user_id: UserId
) -> Response:
    """The bytes, as they were uploaded."""
    content = caller.engine.attachments.download(caller.scope(user_id), digest)
    inert = {"Content-Security-Policy": "default-src 'none'; sandbox"}
    return Response(content, media_type=media_type(content) or _BYTES, headers=inert)
