"""Whisper and DINOv2, for real."""

import numpy as np
import pytest

from nightfold.language.media.models import MediaModels
from nightfold.language.torch_models import load_pretrained
from nightfold.schemas.errors import SetupError
from nightfold.schemas.settings.combined import load_settings
from tests.encoders.models import MINI, needs_extras
from tests.media.samples import RATE, WHISPER, cropped, recording, saved, scene, silence, speech, tone

pytestmark = needs_extras("torch", "torchvision", "transformers", "piper")


def senses(**settings):
    return MediaModels(load_settings(**{"audio_model": WHISPER} | settings))


@pytest.mark.parametrize(("container", "language"), [("wav", None), ("webm", "en")])
def test_speech_is_transcribed(container, language):
    data = recording(speech("I am allergic to peanuts."), container)
    assert "allergic to peanuts" in senses(audio_language=language).transcribe(data).lower()


def test_a_long_recording_is_heard_to_its_end():
    parts = [speech("My sister lives in London."), silence(65), speech("The meeting is on Friday morning.")]
    text = senses().transcribe(recording(np.concatenate(parts), "mp3")).lower()
    assert text.index("london") < text.index("friday")
    assert len(text) < 80


def test_no_words_are_made_up_for_silence_or_noise():
    noise = np.random.default_rng(0).normal(0, 0.05, 5 * RATE).astype(np.float32)
    assert [senses().transcribe(recording(samples)) for samples in (silence(3), noise, tone(3))] == ["", "", ""]


def test_wrong_audio_settings_are_named():
    with pytest.raises(SetupError, match="NIGHTFOLD_AUDIO_LANGUAGE"):
        senses(audio_language="klingon").transcribe(recording(tone(1)))
    with pytest.raises(SetupError, match="not a Whisper model"):
        senses(audio_model=MINI).transcribe(recording(tone(1)))


def test_a_cropped_copy_is_nearest_to_its_picture():
    vectors = np.array([senses().image_vector(saved(scene(seed))) for seed in range(6)])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert [(vectors @ senses().image_vector(cropped(scene(seed)))).argmax() for seed in range(6)] == list(range(6))
    assert senses().text_vector("a red circle") is None


def test_a_joint_model_puts_text_among_the_pictures(tmp_path):
    """CLIP's architecture with random weights: this checks our calls, not what a trained one finds."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(MINI)
    small = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = small | {"vocab_size": len(tokenizer), "bos_token_id": 101, "eos_token_id": tokenizer.sep_token_id}
    clip = transformers.CLIPModel(transformers.CLIPConfig(text_config=text, vision_config=small, projection_dim=16))
    processor = transformers.CLIPImageProcessor()
    for part in (tokenizer, clip, processor):
        part.save_pretrained(tmp_path)
    with torch.no_grad():
        ids = tokenizer("a red circle", return_tensors="pt").input_ids
        expected = clip.eval()(input_ids=ids, **processor(scene(1), return_tensors="pt"))

    joint = senses(image_model=str(tmp_path))
    assert joint.text_vector("a red circle") == pytest.approx(expected.text_embeds[0].numpy(), abs=1e-4)
    assert joint.image_vector(saved(scene(1))) == pytest.approx(expected.image_embeds[0].numpy(), abs=1e-4)
    assert joint.text_vector("long " * 500).shape == (16,)


def test_loading_a_model_from_disk_draws_no_progress_bar(capfd):
    import transformers

    load_pretrained(transformers.WhisperForConditionalGeneration.from_pretrained, WHISPER)
    capfd.readouterr()
    load_pretrained(transformers.WhisperForConditionalGeneration.from_pretrained, WHISPER)
    assert "Loading" not in capfd.readouterr().err
    assert transformers.utils.logging.is_progress_bar_enabled()
