"""Vectors of pictures, by a vision model such as DINOv2, or a joint text and image model such as CLIP."""

import json
import threading
from functools import cache
from typing import Any

from nightfold.language.encoders.base import Vectors, unit
from nightfold.language.encoders.encoder import well_formed
from nightfold.language.hub import hub_errors
from nightfold.language.torch_models import import_extra, load_pretrained, on_device, processor_folder

FEATURE, EXTRA = "Reading a picture", "images"


@cache
def reads_text(model: str) -> bool:
    config = processor_folder(model) / "config.json"
    with hub_errors(model):
        return "text_config" in json.loads(config.read_bytes())


class ImageEncoder:
    def __init__(self, model: str, device: str | None) -> None:
        self._torch = import_extra("torch", FEATURE, EXTRA)
        import_extra("torchvision", FEATURE, EXTRA)
        library = import_extra("transformers", FEATURE, EXTRA)
        folder = str(processor_folder(model))
        self._processor = load_pretrained(library.AutoImageProcessor.from_pretrained, folder)
        self._model = on_device(load_pretrained(library.AutoModel.from_pretrained, model), device)
        self._tokenizer = load_pretrained(library.AutoTokenizer.from_pretrained, folder) if reads_text(model) else None
        self._lock = threading.Lock()

    def picture_vector(self, picture: Any) -> Vectors:
        inputs = self._processor(images=picture, return_tensors="pt").to(self._model.device, self._model.dtype)
        with self._torch.inference_mode():
            if self._tokenizer is not None:
                return _vector(self._model.get_image_features(**inputs).pooler_output)
            states = self._model(**inputs).last_hidden_state
            # A transformer sums the picture up in its first token; a convolutional network gives a map.
            return _vector(states[:, 0] if states.ndim == 3 else states.mean(dim=(2, 3)))

    def text_vector(self, text: str) -> Vectors | None:
        if self._tokenizer is None:
            return None
        window = min(self._tokenizer.model_max_length, self._model.config.text_config.max_position_embeddings)
        with self._lock, self._torch.inference_mode():
            # SigLIP was trained on padded text only, and CLIP does not mind.
            inputs = self._tokenizer(
                well_formed(text), padding="max_length", truncation=True, max_length=window, return_tensors="pt"
            )
            return _vector(self._model.get_text_features(**inputs.to(self._model.device)).pooler_output)


def _vector(batch: Any) -> Vectors:
    return unit(batch[0].float().cpu().numpy())
