"""Readers of the public sets that have only text. `split` is the official one, where it exists."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from .files import Files

_SPLITS = {"dev": "validation", "val": "validation", "valid": "validation"}


def read_strings(path: Path, separator: str = ",", quoted: bool = True) -> pl.DataFrame:
    """A file whose layout is known, with every cell as text."""
    quote = '"' if quoted else None
    return pl.read_csv(path, separator=separator, quote_char=quote, infer_schema=False, glob=False)


def _parts(
    files: Files, pattern: str, parts: Mapping[str, str], separator: str = ","
) -> pl.DataFrame:
    """One file a split. `parts` maps what fills the pattern to the split's name."""
    return pl.concat(
        (
            read_strings(files(pattern.format(part)), separator).with_columns(split=pl.lit(split))
            for part, split in parts.items()
        ),
        how="diagonal",
    )


def _binary(column: str, benign: str, other: str) -> pl.Expr:
    return pl.col(column).replace_strict({"0": benign, "1": other})


def davidson(files: Files) -> pl.DataFrame:
    rows = read_strings(files("davidson/labeled_data.csv"))
    names = {"0": "hate", "1": "offensive", "2": "normal"}
    return rows.select(text="tweet", label=pl.col("class").replace_strict(names))


def tweeteval(task: str, files: Files) -> pl.DataFrame:
    def lines(name: str) -> list[str]:
        # Only "\n" ends a line: tweets hold the other characters that `splitlines` knows.
        return files(f"tweeteval/{task}/{name}.txt").read_bytes().decode().rstrip("\n").split("\n")

    names = dict(line.split("\t") for line in lines("mapping"))
    return pl.concat(
        pl.DataFrame(
            {"text": lines(f"{part}_text"), "label": [names[n] for n in lines(f"{part}_labels")]}
        ).with_columns(split=pl.lit(_SPLITS.get(part, part)))
        for part in ("train", "val", "test")
    )


def hatexplain(files: Files) -> pl.DataFrame:
    parts = {"train": "train", "valid": "validation", "test": "test"}
    rows = _parts(files, "hatexplain/{}.csv", parts, "\t")
    return rows.select("text", pl.col("label").replace("hatespeech", "hate"), "split")


def dynahate(files: Files) -> pl.DataFrame:
    """Overlapping samples of one set. Each row names its official split, whatever its file."""
    samples = ("test_2000", "dev_500", *(f"train_20000_rs{number}" for number in range(1, 11)))
    rows = pl.concat(read_strings(files(f"dynahate/{sample}.csv")) for sample in samples)
    rows = rows.unique("text", keep="first", maintain_order=True)
    return rows.select(
        "text", _binary("label", "not hate", "hate"), pl.col("split").replace(_SPLITS)
    )


def measuring_hate_speech(files: Files) -> pl.DataFrame:
    parts = {"train_20692": "train", "dev_500": "validation", "test_2000": "test"}
    rows = _parts(files, "measuring_hate_speech/{}.csv", parts)
    return rows.select("text", _binary("label", "not hate", "hate"), "split")


def edos(files: Files) -> pl.DataFrame:
    rows = read_strings(files("edos/edos_labelled_aggregated.csv"))
    return rows.select("text", pl.col("split").replace(_SPLITS), label="label_sexist")


def wiki_context_toxicity(files: Files) -> pl.DataFrame:
    rows = _parts(files, "wiki_context_toxicity/{}.csv", {"gn": "train", "gc": "train"})
    return rows.select("text", _binary("label", "normal", "toxic"))


def convabuse(files: Files) -> pl.DataFrame:
    """Abusive if over half of a turn's annotators gave a negative rating."""
    parts = {"train": "train", "valid": "validation", "test": "test"}
    rows = _parts(files, "convabuse/ConvAbuseEMNLP{}.csv", parts)

    def votes(ratings: str) -> pl.Expr:
        # An annotator who saw a turn twice has a cell like "1, 0".
        cells = pl.col(rf"^Annotator\d_is_abuse\.{ratings}$")
        return pl.sum_horizontal(cells.str.count_matches("1"))

    label = (votes(r"-\d") > votes(r"\d")).replace_strict({True: "abusive", False: "normal"})
    return rows.select("split", text="user", label=label)


def hatemoji(files: Files) -> pl.DataFrame:
    parts = {split: split for split in ("train", "validation", "test")}
    rows = _parts(files, "hatemoji/build_{}.csv", parts)
    return rows.select("text", "split", label=_binary("label_gold", "not hate", "hate"))


def github_incivility(files: Files) -> pl.DataFrame:
    rows = read_strings(files("github_incivility/annotated_comment_level.csv"))
    label = (pl.col("tbdf") == "None").replace_strict({True: "civil", False: "uncivil"})
    return rows.select(text="comment_body", label=label)


def goemotions(files: Files) -> pl.DataFrame:
    """The comments that show exactly one of Ekman's emotions, or none."""
    names = files("goemotions/ekman/labels.txt").read_text(encoding="utf-8").split()
    rows = [
        (text, names[int(labels)], _SPLITS.get(part, part))
        for part in ("train", "dev", "test")
        for line in files(f"goemotions/ekman/{part}.tsv").read_bytes().splitlines()
        for text, labels, _ in [line.decode().split("\t")]
        if "," not in labels
    ]
    return pl.DataFrame(rows, ["text", "label", "split"], orient="row")


def isarcasm(files: Files) -> pl.DataFrame:
    rows = _parts(files, "isarcasm/{}.csv", {"train.En": "train", "task_A_En_test": "test"})
    label = _binary("sarcastic", "normal", "sarcastic")
    return rows.select("split", text=pl.coalesce("tweet", "text"), label=label)


def identity_templates(files: Files) -> pl.DataFrame:
    rows = read_strings(files("identity_templates/en_sentence_templates.csv"))
    return rows.select(text="phrase", label="toxicity", split=pl.lit("test"))


def hatecheck(files: Files) -> pl.DataFrame:
    rows = read_strings(files("hatecheck/test_suite_cases.csv"))
    return rows.select(text="test_case", label="label_gold", split=pl.lit("test"))


def founta2018(files: Files) -> pl.DataFrame:
    rows = pl.concat(read_strings(files(f"founta2018/{n}.tsv"), "\t") for n in ("dev", "test"))
    return rows.select(text="sentence", label="class")


def detox_fragments(files: Files) -> pl.DataFrame:
    rows = read_strings(files("detox_fragments/toxicity_nonfuzzed_testset.csv"))
    label = pl.col("toxic").replace_strict({"False": "normal", "True": "toxic"})
    return rows.select(text="comment", label=label)
