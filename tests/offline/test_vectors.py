import numpy as np
import pytest

from modstream.features.errors import DataError
from modstream.offline import vectors


@pytest.fixture
def encoder(tmp_path):
    transformers = pytest.importorskip("transformers")
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "cat", "dog", "fish", "##s"]
    config = transformers.BertConfig(
        vocab_size=len(pieces),
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=8,
    )
    folder = tmp_path / "encoder"
    transformers.BertModel(config).save_pretrained(folder)
    transformers.BertTokenizer(vocab={p: i for i, p in enumerate(pieces)}).save_pretrained(folder)
    return folder


def test_a_words_state_is_the_same_alone_in_company_and_from_the_cache(encoder, tmp_path):
    together = vectors.encode(["cats", "dog", "fish"], tmp_path / "one", str(encoder))
    alone = vectors.encode(["dog"], tmp_path / "two", str(encoder))
    assert np.allclose(together[1], alone[0], atol=2e-3)
    assert not np.allclose(together[1], together[2], atol=2e-3)
    (encoder / "model.safetensors").unlink()
    cached = vectors.encode(["fish", "cats"], tmp_path / "one", str(encoder))
    assert np.array_equal(cached, together[[2, 0]])


def test_a_folder_without_an_encoder_is_named(tmp_path):
    pytest.importorskip("transformers")
    with pytest.raises(DataError, match="cannot load the encoder"):
        vectors.encode(["cat"], tmp_path / "cache", str(tmp_path))


@pytest.mark.parametrize("width", [2, 20])
def test_reduction_keeps_the_main_direction_first(width):
    states = np.random.default_rng(0).normal(size=(500, 6)).astype(np.float32)
    states[:, 3] *= 10
    reduced = vectors.reduce(states, width)
    assert reduced.shape == (500, width)
    assert np.corrcoef(reduced[:, 0], states[:, 3])[0, 1] > 0.99
    assert reduced.std() == pytest.approx(vectors.SPREAD, rel=1e-3)


@pytest.mark.parametrize(
    "content",
    [
        "cat 1 2\n. . . 5 6\ndog 3 4\n",
        "\ufeffcat 1 2 \r\n\r\ndog 3 4",
        "2 2\ncat 1 2\ndog 3 4\n",
    ],
)
def test_glove_rows_follow_the_words_and_a_missing_word_is_nan(tmp_path, content):
    (tmp_path / "glove.txt").write_bytes(content.encode())
    found = vectors.glove_vectors(["dog", "fish", "cat"], tmp_path / "glove.txt")
    assert np.array_equal(found, [[3, 4], [np.nan, np.nan], [1, 2]], equal_nan=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"dog 1 2\ncat 3\n", "line 2"),
        (b"cat 1,5 2,5\n", "line 1: expected numbers"),
        (b"cat\t1\t2\n", "line 1"),
        (b"cat nan 1\n", "not finite"),
        (b"dog 1 2\n", "none of the words"),
        (b"\xff\xfe", "not UTF-8"),
    ],
)
def test_a_bad_glove_file_gets_a_message_that_names_the_cause(tmp_path, content, message):
    (tmp_path / "glove.txt").write_bytes(content)
    with pytest.raises(DataError, match=message):
        vectors.glove_vectors(["cat"], tmp_path / "glove.txt")
