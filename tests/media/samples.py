"""Pictures and recordings made on the spot, so that none is committed."""

import io
import random
import shutil
import subprocess

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw

WHISPER = "openai/whisper-tiny"
CODECS = {
    "wav": "pcm_s16le",
    "flac": "flac",
    "mp3": "libmp3lame",
    "ogg": "libopus",
    "webm": "libopus",
    "ipod": "aac",
    "mp4": "aac",
    "adts": "aac",
}
RATE = 48_000


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def scene(seed):
    """A collage of shapes. All are drawn the same way, so they are harder to tell apart than holiday photos."""
    rng = random.Random(seed)
    colours = [tuple(rng.choices(range(256), k=3)) for _ in range(4)]
    image = Image.new("RGB", (640, 480), colours[0])
    draw, size = ImageDraw.Draw(image), rng.randint(40, 200)
    shapes = rng.sample([draw.ellipse, draw.rectangle, draw.line, draw.rounded_rectangle], 2)
    for _ in range(rng.randint(8, 40)):
        left, top = rng.randrange(600), rng.randrange(440)
        box = (left, top, left + rng.randint(15, size), top + rng.randint(15, size))
        rng.choice(shapes)(box, fill=rng.choice(colours[1:]), width=rng.randint(2, 12))
    return image


def cropped(image):
    """Off-centre, 56% of the area, and compressed again."""
    width, height = image.size
    return saved(image.crop((width * 0.05, height * 0.2, width * 0.8, height * 0.95)), "JPEG", quality=70)


def tone(seconds):
    return (0.3 * np.sin(np.arange(int(seconds * RATE)) * 2 * np.pi * 440 / RATE)).astype(np.float32)


def silence(seconds):
    return np.zeros(int(seconds * RATE), np.float32)


def speech(text):
    if not shutil.which("espeak-ng"):
        pytest.skip("NOT RUN: speech is made by espeak-ng. Install it, for instance with apt.")
    wav = subprocess.run(["espeak-ng", "-v", "en-us", "-s", "145", "--stdout", text], capture_output=True, check=True)
    resampler = av.AudioResampler("flt", "mono", RATE)
    with av.open(io.BytesIO(wav.stdout)) as file:
        return np.concatenate([part.to_ndarray()[0] for frame in file.decode() for part in resampler.resample(frame)])


def recording(samples, container="wav"):
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(CODECS[container], rate=RATE, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.stack([samples, samples]), format="fltp", layout="stereo")
        frame.sample_rate, frame.pts = RATE, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()
