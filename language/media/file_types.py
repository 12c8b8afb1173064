"""Tells a file's type from its first bytes, since names and declared types are often wrong."""

import re

SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavi[fs]",
    "image/bmp": rb"BM....\0\0\0\0",
    "image/tiff": rb"II\*\0|MM\0\*",
    "audio/wav": rb"RIFF....WAVE",
    "audio/flac": rb"fLaC",
    "audio/ogg": rb"OggS\0",
    "audio/mpeg": rb"ID3[\x02-\x04]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    "audio/aac": rb"\xff[\xf0\xf1\xf8\xf9]",
    "audio/mp4": rb"....ftyp(M4[AB] |mp4[12]|iso[m2-9]|dash|3gp\d)",
    "audio/webm": rb"\x1a\x45\xdf\xa3",
}
# For messages.
PICTURE_TYPES = "PNG, JPEG, GIF, WebP, AVIF, BMP or TIFF"
SUPPORTED_TYPES = f"{PICTURE_TYPES}; or WAV, FLAC, Ogg, MP3, AAC, M4A or WebM"


def media_type(data: bytes) -> str | None:
    """None if it is no supported picture or recording. A type does not promise that the rest of the file is sound."""
    return next((name for name, signature in SIGNATURES.items() if re.match(signature, data, re.DOTALL)), None)
