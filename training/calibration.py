"""Measures the default model's scale anew, after a change of its probes: `python -m training.calibration`."""

import json

from nightfold.language.encoders.calibration import DEFAULT_SCALE, measure_scale
from nightfold.language.encoders.load import load_encoder
from nightfold.schemas.settings.models import ModelSettings

if __name__ == "__main__":
    DEFAULT_SCALE.write_text(json.dumps(measure_scale(load_encoder(ModelSettings())), indent=2) + "\n")
