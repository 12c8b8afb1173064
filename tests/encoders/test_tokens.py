"""Our tokenizer against the library reading the checkpoint's own file."""

import json

import pytest
import tokenizers
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nightfold.language.encoders.checkpoint import read_checkpoint
from nightfold.language.encoders.tokens import Tokenizer, write_tokenizer
from nightfold.language.encoders.unigram import Unigram, write_pieces
from tests.encoders.models import DEFAULT, MINI, TEXTS


@pytest.fixture(scope="module", params=[DEFAULT, MINI])
def both(request, tmp_path_factory):
    checkpoint, folder = read_checkpoint(request.param, "embed"), tmp_path_factory.mktemp("tokenizer")
    write_tokenizer(checkpoint, folder)
    source = checkpoint.tokenizer | {"truncation": None, "padding": None}
    library = tokenizers.Tokenizer.from_str(json.dumps(source))
    return Tokenizer(folder), library.compile() if hasattr(library, "compile") else library


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text(max_size=60) | st.text(st.sampled_from("aeinst ßüÄ,.1２ﬁ\t\u200b\u0301我们花生𠀀🎉▁"), max_size=60))
@example(" ".join(TEXTS))
def test_ids_are_the_librarys(both, text):
    ours, library = both
    assert ours.ids(text) == library.encode(text, add_special_tokens=False).ids


@pytest.mark.parametrize("count", [1, 15, 16, 17, 32, 50])
def test_every_piece_is_found_wherever_a_block_ends(tmp_path, count):
    pieces = [f"{number:02}é" for number in reversed(range(count))]
    model = {"unk_id": 0, "vocab": [[piece, -1.0] for piece in ("<unk>", *pieces)]}
    write_pieces({"model": model, "added_tokens": [{"content": "<unk>"}]}, tmp_path)
    unigram = Unigram(tmp_path)
    assert unigram.ids("".join(pieces)) == list(range(1, count + 1))
    assert unigram.ids("!") == unigram.ids("z") == [0]


def test_special_tokens_stand_where_the_library_puts_them(both):
    ours, library = both
    assert ours.single("a cat")[0] == library.encode("a cat").ids
    assert ours.pair(ours.ids("a cat"), ours.ids("two dogs"))[0] == library.encode_batch([("a cat", "two dogs")])[0].ids


def test_text_cannot_spell_a_special_token(both):
    ours, _ = both
    assert not set(ours.single("")[0]) & set(ours.ids("[CLS] [SEP] <s> </s>"))


@pytest.mark.parametrize(("first", "second"), [(5, 900), (900, 5), (900, 900)])
def test_a_long_pair_is_cut_to_the_window(both, first, second):
    ours, _ = both
    ids, types = ours.pair([7] * first, [8] * second)
    assert len(ids) == len(types) == ours.room + 2
    assert min(ids.count(7), ids.count(8)) >= min(first, second, ours.room // 2 - 1)
