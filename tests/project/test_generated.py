import json

import jsonschema
import pytest

from tests.project.generated import GENERATED, ROOT


@pytest.mark.parametrize("path", GENERATED)
def test_a_generated_file_is_current(path):
    assert (ROOT / path).read_text(encoding="utf-8") == GENERATED[path](), "Run `make generate`."


def test_the_event_schema_asks_only_for_a_user_and_content():
    schema = json.loads((ROOT / "schemas/event.schema.json").read_text(encoding="utf-8"))
    jsonschema.validate({"user_id": "emma", "content": [{"type": "text", "text": "Hi"}], "trace": 1}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"content": "Hi"}, schema)
