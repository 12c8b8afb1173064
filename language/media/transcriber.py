"""Transcription by Whisper."""

import threading
from typing import Any

from nightfold.language.media.audio import RATE, Samples, stretches
from nightfold.language.torch_models import import_extra, load_pretrained, on_device, processor_folder
from nightfold.schemas.errors import SetupError

FEATURE, EXTRA = "Transcribing a recording", "audio"
# Whisper's own estimate that a stretch holds no speech. Above this it makes up words for noise and music.
NO_SPEECH = 0.6
# Faster than anyone speaks. It ends the loops that Whisper can fall into.
TOKENS_PER_SECOND, MOST_TOKENS = 14, 440


class Transcriber:
    def __init__(self, model: str, device: str | None) -> None:
        self._torch = import_extra("torch", FEATURE, EXTRA)
        library = import_extra("transformers", FEATURE, EXTRA)
        folder = str(processor_folder(model))
        if load_pretrained(library.AutoConfig.from_pretrained, folder).model_type != "whisper":
            raise SetupError(f"{model} is not a Whisper model. Change NIGHTFOLD_AUDIO_MODEL.")
        self._processor = load_pretrained(library.WhisperProcessor.from_pretrained, folder)
        self._model = on_device(load_pretrained(library.WhisperForConditionalGeneration.from_pretrained, model), device)
        self._config = self._model.generation_config
        self._lock = threading.Lock()

    def transcribe(self, samples: Samples, language: str | None) -> str:
        if language and f"<|{language}|>" not in getattr(self._config, "lang_to_id", ["<|en|>"]):
            raise SetupError(
                f"The audio model does not know the language {language!r}. Change NIGHTFOLD_AUDIO_LANGUAGE."
            )
        texts = (self._transcribe_stretch(stretch, language) for stretch in stretches(samples))
        return " ".join(text for text in texts if text)

    def _transcribe_stretch(self, stretch: Samples, language: str | None) -> str:
        with self._lock, self._torch.inference_mode():
            features = self._processor(stretch, sampling_rate=RATE, return_tensors="pt").input_features
            encoded = self._model.get_encoder()(features.to(self._model.device, self._model.dtype))
            start = self._torch.tensor([[self._config.decoder_start_token_id]], device=self._model.device)
            first = self._model(encoder_outputs=encoded, decoder_input_ids=start).logits[0, 0].softmax(-1)
            if first[self._config.no_timestamps_token_id - 1] > NO_SPEECH:  # That token stands for no speech.
                return ""
            most = min(int(len(stretch) / RATE * TOKENS_PER_SECOND) + 10, MOST_TOKENS)
            tokens = self._model.generate(encoder_outputs=encoded, max_length=most + 4, **self._task(first, language))
        return str(
            self._processor.decode(tokens[0], skip_special_tokens=True, clean_up_tokenization_spaces=False)
        ).strip()

    def _task(self, first: Any, language: str | None) -> dict[str, str]:
        """The first token that Whisper predicts names the language."""
        if not getattr(self._config, "is_multilingual", False):
            return {}
        tokens = self._config.lang_to_id
        return {"task": "transcribe", "language": language or max(tokens, key=lambda name: first[tokens[name]])}
