"""Decodes a recording, and cuts it into stretches that fit Whisper's window."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nightfold.language.torch_models import import_extra
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.settings.limits import Limits

Samples = NDArray[np.float32]

RATE = 16_000
# FFmpeg is told the container. Left to guess, it also opens playlists, which name other files and URLs.
DEMUXERS = {"audio/mpeg": "mp3"}
FRAME = RATE // 10
LONGEST_STRETCH, EARLIEST_CUT = 30 * RATE, 20 * RATE
SILENCE = 0.002


def decode_audio(data: bytes, media_type: str, limits: Limits) -> Samples:
    """Mono at `RATE`. The length is counted while decoding: a header can lie, and hours of silence take few bytes."""
    av = import_extra("av", "Transcribing a recording", "audio")
    demuxer = DEMUXERS.get(media_type, media_type.removeprefix("audio/"))
    parts, length = [], 0
    try:
        with av.open(io.BytesIO(data), format=demuxer, metadata_errors="ignore") as container:
            for part in _resampled(container, av.AudioResampler("flt", "mono", RATE)):
                length += len(part)
                limits.check("max_audio_seconds", -(-length // RATE), "The recording")
                parts.append(part)
    except InvalidInputError:
        raise
    except (av.FFmpegError, OSError, ValueError) as error:
        raise InvalidInputError(f"The recording ({media_type}) is damaged. Export it again.") from error
    if not length:
        raise InvalidInputError(f"The file ({media_type}) holds no sound. Export it again.")
    return np.clip(np.nan_to_num(np.concatenate(parts), copy=False), -1, 1)


def _resampled(container: Any, resampler: Any) -> Iterator[Samples]:
    if container.streams.audio:
        for frame in chain(container.decode(audio=0), [None]):  # None flushes the resampler.
            yield from (part.to_ndarray()[0] for part in resampler.resample(frame))


def stretches(samples: Samples) -> Iterator[Samples]:
    """At most 30 seconds each, cut where it is quietest. Silent ones are left out: Whisper invents words for them."""
    while len(samples):
        end = len(samples)
        if end > LONGEST_STRETCH:
            loudness = np.square(samples[EARLIEST_CUT:LONGEST_STRETCH]).reshape(-1, FRAME).sum(axis=1)
            # Three frames together, so that the gap before a "t" does not pass for a pause.
            end = EARLIEST_CUT + int((np.convolve(loudness, np.ones(3), "valid").argmin() + 1.5) * FRAME)
        stretch, samples = samples[:end], samples[end:]
        if np.abs(stretch).max() > SILENCE:
            yield stretch
