"""How long one turn with pictures holds up other users: `python -m benchmarks.pictures`. It needs the images extra."""

import io
import time
from tempfile import TemporaryDirectory

from PIL import Image, ImageDraw

import nightfold
from benchmarks.measuring import print_table
from nightfold.client import Client

# A phone's photo, and the costliest file within `max_image_pixels`.
_PHOTO, _LARGEST = ("JPEG", (4000, 3000)), ("PNG", (8000, 8000))
_CASES = (_PHOTO, 1), (_PHOTO, 10), (_PHOTO, 100), (_LARGEST, 1), (_LARGEST, 10)


def _pictures(kind: str, size: tuple[int, int], count: int, tag: str) -> list[bytes]:
    """One picture, with another trailer for each copy, so that no two have the same digest."""
    image, file = Image.new("RGB", size, "teal"), io.BytesIO()
    ImageDraw.Draw(image).ellipse((0, 0, *size), "orange")
    image.save(file, kind)
    return [file.getvalue() + f"{tag} {number}".encode() for number in range(count)]


def _seconds(memory: Client, kind: str, size: tuple[int, int], count: int) -> tuple[float, float]:
    """Seconds of CPU until a later turn of another user is stored, and until the pictures are searchable."""
    user = f"{count} {kind}"
    uploads = [memory.attach(picture, user_id=user) for picture in _pictures(kind, size, count, user)]
    started = time.process_time()
    receipt = memory.add("Look at these.", user_id=user, attachments=uploads)
    memory.wait(memory.add("Hello.", user_id="another"), timeout=3600)
    held_up = time.process_time() - started
    memory.wait(receipt, timeout=3600)
    return held_up, time.process_time() - started


def main() -> None:
    with TemporaryDirectory() as folder, nightfold.connect(folder) as memory:
        _seconds(memory, "GIF", (64, 64), 1)
        rows = [
            [f"{count} {kind} of {size[0] * size[1] // 10**6} MP", *_seconds(memory, kind, size, count)]
            for (kind, size), count in _CASES
        ]
    print_table(["one turn with", "others wait, s", "until searchable, s"], rows)


if __name__ == "__main__":
    main()
