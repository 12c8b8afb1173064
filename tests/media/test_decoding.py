"""Reading files, and refusing bad ones before any model sees them. Needs no torch."""

import random
import struct
import subprocess
import sys
import zlib
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

from nightfold.language.media.audio import RATE, decode_audio, stretches
from nightfold.language.media.file_types import media_type
from nightfold.language.media.images import decode_image
from nightfold.language.media.models import MediaModels
from nightfold.schemas.errors import InvalidInputError, LimitError, SetupError
from nightfold.schemas.settings.combined import load_settings
from tests.media.samples import CODECS, recording, saved, scene, silence, tone

PICTURE_KINDS = ["PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "TIFF"]


def picture(data):
    return decode_image(data, media_type(data), load_settings())


def sound(data):
    return decode_audio(data, media_type(data), load_settings())


@pytest.mark.parametrize("kind", PICTURE_KINDS)
def test_each_kind_of_picture(kind):
    data = saved(scene(1), kind)
    assert media_type(data) == f"image/{kind.lower()}"
    assert np.abs(np.array(picture(data), int) - np.array(scene(1))).mean() < 5


@pytest.mark.parametrize("container", CODECS)
def test_each_kind_of_recording(container):
    samples = sound(recording(tone(2), container))
    assert len(samples) / RATE == pytest.approx(2, abs=0.1)
    assert np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples) == pytest.approx(440, abs=2)


@pytest.mark.parametrize("data", [b"", b"BM is a note", b"%PDF-1.7", b"<svg/>", b"#EXTM3U\n", "hi".encode("utf-16")])
def test_other_files_are_refused_with_the_list_of_types(data):
    assert media_type(data) is None
    with pytest.raises(InvalidInputError, match="PNG, JPEG"):
        MediaModels(load_settings()).image_vector(data)


def test_a_picture_is_no_recording():
    with pytest.raises(InvalidInputError, match="image/png"):
        MediaModels(load_settings()).transcribe(saved(scene(1)))


def test_a_picture_is_seen_upright_and_on_white():
    exif = Image.Exif()
    exif[0x0112] = 6  # Taken with the phone on its side.
    assert picture(saved(scene(1), "JPEG", exif=exif)).size == (480, 640)
    assert picture(saved(Image.new("RGBA", (4, 4)))).getpixel((0, 0)) == (255, 255, 255)
    assert picture(saved(Image.new("I;16", (4, 4), 2**15))).getpixel((0, 0)) == (128, 128, 128)


def test_a_thin_line_is_widened():
    assert picture(saved(Image.new("L", (50_000, 1)))).size == (1024, 128)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9_000, 12_000, 100_000])
def test_a_decompression_bomb_is_refused_by_its_header(side):
    small = saved(Image.new("L", (1, 1)))
    header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    with pytest.raises(LimitError, match="max_image_pixels"):
        picture(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])


def test_limits_on_length_and_size():
    data = recording(silence(12), "flac")
    with pytest.raises(LimitError, match="max_audio_seconds"):
        MediaModels(load_settings(max_audio_seconds=10)).transcribe(data)
    with pytest.raises(LimitError, match="max_attachment_bytes"):
        MediaModels(load_settings(max_attachment_bytes=100)).transcribe(data)


def test_files_that_are_cut_off():
    with pytest.raises(InvalidInputError, match="damaged"):
        picture(saved(scene(1), "JPEG")[:3000])
    with pytest.raises(InvalidInputError, match="damaged"):
        sound(recording(tone(1), "mp4")[:3000])
    with pytest.raises(InvalidInputError, match="Export it again"):
        sound(recording(tone(1))[:44])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [*PICTURE_KINDS, *CODECS])
def test_random_damage_is_survived_or_reported(kind):
    whole = recording(tone(0.2), kind) if kind in CODECS else saved(scene(1).resize((32, 24)), kind)
    decode, rng, limits = decode_audio if kind in CODECS else decode_image, random.Random(0), load_settings()
    refused = 0
    for _ in range(40):
        data = bytearray(whole[: rng.choice([len(whole), rng.randrange(12, len(whole)), 20])])
        for _ in range(4):
            data[rng.randrange(min(len(data), 200))] = rng.randrange(256)
        try:
            decode(bytes(data), media_type(whole), limits)
        except InvalidInputError:
            refused += 1
    assert refused


def test_a_long_recording_is_cut_at_its_pauses_and_silence_is_skipped():
    samples = sound(recording(np.concatenate([tone(24), silence(1), tone(40), silence(70)])))
    parts = list(stretches(samples))
    assert 24 < len(parts[0]) / RATE < 25
    assert max(map(len, parts)) <= 30 * RATE
    assert len(parts) == 3
    assert sum(np.count_nonzero(part) for part in parts) == np.count_nonzero(samples)


@pytest.mark.skipif(bool(find_spec("torch")), reason="Needs an environment without the extras.")
def test_a_missing_extra_is_named():
    with pytest.raises(SetupError, match="'audio' extra"):
        MediaModels(load_settings()).transcribe(recording(tone(1)))
    with pytest.raises(SetupError, match="'images' extra"):
        MediaModels(load_settings()).image_vector(saved(scene(1)))


def test_nothing_heavy_is_imported_until_a_file_comes():
    code = """
import sys
from nightfold.language.media.models import MediaModels
from nightfold.schemas.settings.combined import load_settings
from nightfold.storage.blobs import Blobs
MediaModels(load_settings()), Blobs("blobs")
print(sorted({"numpy", "torch", "av", "PIL", "fsspec"} & sys.modules.keys()))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
