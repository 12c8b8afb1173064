"""Downloads and prepares the text models that the settings name, for an image or a machine that will be offline."""

import numpy as np

from nightfold.consolidator.judge import Judge
from nightfold.extraction.reader import Reader
from nightfold.language.encoders.load import load_encoder, load_reranker, load_trunk
from nightfold.schemas.settings.combined import load_settings

settings = load_settings()
encoder = load_encoder(settings)
# A model other than the default is calibrated on first use, and the result is cached beside it.
encoder.calibrated(np.zeros(1, np.float32))
load_reranker(settings).for_other_languages()
trunk = load_trunk(settings)
Reader(trunk)
Judge(trunk)
