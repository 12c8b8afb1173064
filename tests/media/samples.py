"""Pictures and recordings made on the spot, so that none is committed."""

import io
import random
from functools import cache

import av
import numpy as np
from PIL import Image, ImageDraw

WHISPER = "openai/whisper-tiny"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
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


@cache
def speech(text):
    """Spoken by a Piper voice, with its randomness off."""
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice, SynthesisConfig

    voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", name) for name in (VOICE, f"{VOICE}.json")))
    parts = voice.synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0))
    samples = np.concatenate([part.audio_float_array for part in parts])
    places = np.arange(0, len(samples), voice.config.sample_rate / RATE)
    return np.interp(places, np.arange(len(samples)), samples).astype(np.float32)


def recording(samples, container="wav"):
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(CODECS[container], rate=RATE, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.stack([samples, samples]), format="fltp", layout="stereo")
        frame.sample_rate, frame.pts = RATE, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()
