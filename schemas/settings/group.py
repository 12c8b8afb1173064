"""The base of each group of settings."""

from pydantic import BaseModel, ConfigDict


class Group(BaseModel):
    """A field `some_name` is set by `NIGHTFOLD_SOME_NAME`. Its docstring is its line in the manual."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)
