"""The public sets, each with its reader and the people who labelled it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from ...features.errors import DataError
from ..labelled import Labelled, read_labelled, settle
from ..tables import ROW, Columns, Skipped
from . import text_only, with_authors
from .files import Files


@dataclass(frozen=True)
class PublicSet:
    read: Callable[[Files], pl.DataFrame]
    credit: str


SETS = {
    "conda": PublicSet(with_authors.conda, "Weld et al. 2021"),
    "convabuse": PublicSet(text_only.convabuse, "Cercas Curry et al. 2021"),
    "davidson": PublicSet(text_only.davidson, "Davidson et al. 2017"),
    "detox": PublicSet(with_authors.detox, "Wulczyn et al. 2017"),
    "detox_fragments": PublicSet(text_only.detox_fragments, "Wulczyn et al. 2017"),
    "dynahate": PublicSet(text_only.dynahate, "Vidgen et al. 2021"),
    "edos": PublicSet(text_only.edos, "Kirk et al. 2023"),
    "formspring": PublicSet(with_authors.formspring, "Reynolds et al. 2011"),
    "founta2018": PublicSet(text_only.founta2018, "Founta et al. 2018"),
    "github_incivility": PublicSet(text_only.github_incivility, "VCU SWIM lab"),
    "goemotions": PublicSet(text_only.goemotions, "Demszky et al. 2020"),
    "hatecheck": PublicSet(text_only.hatecheck, "Röttger et al. 2021"),
    "hatemoji": PublicSet(text_only.hatemoji, "Kirk et al. 2021"),
    "hatexplain": PublicSet(text_only.hatexplain, "Mathew et al. 2021"),
    "identity_templates": PublicSet(text_only.identity_templates, "Dixon et al. 2018"),
    "isarcasm": PublicSet(text_only.isarcasm, "Abu Farha et al. 2022"),
    "measuring_hate_speech": PublicSet(text_only.measuring_hate_speech, "Kennedy et al. 2020"),
    "reddit_misogyny": PublicSet(with_authors.reddit_misogyny, "Guest et al. 2021"),
    **{
        f"tweeteval_{task}": PublicSet(partial(text_only.tweeteval, task), "Barbieri et al. 2020")
        for task in ("hate", "irony", "offensive")
    },
    "waseem": PublicSet(with_authors.waseem, "Waseem and Hovy 2016"),
    "waseem_profiles": PublicSet(with_authors.waseem_profiles, "Waseem and Hovy 2016"),
    "wiki_context_toxicity": PublicSet(text_only.wiki_context_toxicity, "Pavlopoulos et al. 2020"),
    "ziems": PublicSet(with_authors.ziems, "Ziems et al. 2020"),
}


def load_set(name: str, files: Files, benign: str | None = None) -> Labelled:
    try:
        rows = SETS[name].read(files).with_row_index(ROW, 1)
    except (pl.exceptions.PolarsError, KeyError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise DataError(f"the files of {name} are not the published ones: {cause}") from error
    if "id" not in rows.columns:
        rows = rows.with_columns(id=pl.col(ROW).cast(pl.String))
    return settle(name, rows.with_columns(pl.col("text").fill_null("")), Skipped("row"), benign)


def load(
    data: str,
    files: Files,
    columns: Columns | None = None,
    benign: str | None = None,
    hint: str | None = None,
) -> Labelled:
    """A file, or failing that a public set of that name."""
    if Path(data).is_file() or (Path(data).exists() and data not in SETS):
        return read_labelled(Path(data), columns, benign, hint)
    if data in SETS:
        return load_set(data, files, benign)
    raise DataError(f"{data} is neither a file nor a public set ({', '.join(SETS)})")


def official_split(data: Labelled) -> tuple[Labelled, Labelled | None]:
    """The rows to learn from, and the set's own test rows if it has both."""
    test = (data.rows["split"] == "test").to_numpy() if "split" in data.rows else np.zeros(1, bool)
    if test.all() or not test.any():
        return data, None
    return data.take(np.flatnonzero(~test)), data.take(np.flatnonzero(test))
