"""Decodes a picture as a person would see it: upright, in colour, on white."""

import io
import struct
from typing import Any

from nightfold.language.torch_models import import_extra
from nightfold.schemas.errors import InvalidInputError, LimitError
from nightfold.schemas.settings.limits import Limits

# No model looks at more than this, and a JPEG decodes many times faster at a fraction of its size.
LONGEST_SIDE = 1024
WIDEST_RATIO = 8


def decode_image(data: bytes, media_type: str, limits: Limits) -> Any:
    """An RGB image of Pillow's. Its size is checked from the header, before any pixel is unpacked."""
    images = import_extra("PIL.Image", "Reading a picture", "images")
    try:
        # Only this type's decoder may run: some of Pillow's others start programs.
        with images.open(io.BytesIO(data), formats=[media_type.removeprefix("image/").upper()]) as picture:
            limits.check("max_image_pixels", picture.width * picture.height, "The picture")
            return _as_seen(picture)
    except LimitError:
        raise
    except (images.DecompressionBombError, images.DecompressionBombWarning) as error:
        raise LimitError("The picture has too many pixels to unpack (max_image_pixels). Scale it down.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error) as error:
        raise InvalidInputError(f"The picture ({media_type}) is damaged. Export it again.") from error


def _as_seen(picture: Any) -> Any:
    from PIL import Image, ImageOps

    picture.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I;16"):  # Converting would clip it to white.
        picture = picture.convert("I").point(lambda level: level / 256)
    picture = picture.convert("RGBA")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    # Models scale the shorter side up, which would make a line one pixel high take gigabytes.
    least = max(picture.size) // WIDEST_RATIO
    picture = picture.resize((max(picture.width, least), max(picture.height, least)))
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
