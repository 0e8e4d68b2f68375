"""Every table to reproduce, with the papers' own figures. The most important come first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..splits import By
from .methods import Baseline, Default, Method, Neural, Representation

UNIFIED: tuple[str, ...] = ("auc", "accuracy", "precision", "recall", "f1")
SMALL_ROWS = 2000


@dataclass(frozen=True)
class Row:
    title: str
    method: Method
    folds: int  # How many of the table's folds a default run trains. --full trains them all.
    paper: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    data: str
    rows: Sequence[Row]
    figures: Sequence[str]  # Keys of `metrics.summary`, or "CLASS/KEY"; "*" is the abusive class.
    by: By = "text"
    folds: int = 10
    pooled: bool = False  # One figure from all folds' rows, where single folds lack classes.
    train_rows: int | None = None  # Train on this many rows, and test on all the others.


def _strategies(
    groups: tuple[str, ...], paper: Sequence[Sequence[float]], few: int, most: int = 10
) -> list[Row]:
    """The unified paper's Table 2. `paper` has its figures in the order of these rows."""
    methods = (
        ("Naive Bayes", Baseline("naive-bayes"), 10),
        ("Metadata only", Neural("metadata", groups), few),
        ("Text only", Neural("text"), few),
        ("Naive training", Neural("naive", groups), few),
        ("Transfer", Neural("transfer", groups), few),
        ("Transfer, fine-tuned", Neural("transfer-ft", groups), few),
        ("Interleaved", Neural("interleaved", groups), most),
    )
    return [
        Row(*method, dict(zip(UNIFIED, figures, strict=True)))
        for method, figures in zip(methods, paper, strict=True)
    ]


_HATE = (
    (0.71, 0.87, 0.84, 0.87, 0.85),
    (0.75, 0.61, 0.80, 0.61, 0.66),
    (0.91, 0.87, 0.89, 0.87, 0.88),
    (0.90, 0.87, 0.89, 0.87, 0.88),
    (0.91, 0.87, 0.89, 0.87, 0.88),
    (0.90, 0.87, 0.89, 0.87, 0.88),
    (0.92, 0.90, 0.89, 0.89, 0.89),
)
_OFFENSIVE = (
    (0.79, 0.81, 0.81, 0.81, 0.81),
    (0.91, 0.74, 0.81, 0.74, 0.76),
    (0.93, 0.83, 0.84, 0.83, 0.83),
    (0.93, 0.85, 0.86, 0.86, 0.86),
    (0.95, 0.85, 0.86, 0.85, 0.85),
    (0.95, 0.86, 0.87, 0.86, 0.86),
    (0.96, 0.87, 0.88, 0.87, 0.87),
)
_SARCASM = (
    (0.66, 0.90, 0.89, 0.90, 0.89),
    (0.96, 0.92, 0.94, 0.92, 0.92),
    (0.81, 0.89, 0.89, 0.89, 0.89),
    (0.97, 0.96, 0.96, 0.96, 0.96),
    (0.97, 0.95, 0.95, 0.95, 0.95),
    (0.97, 0.95, 0.95, 0.95, 0.95),
    (0.98, 0.97, 0.96, 0.97, 0.97),
)
_BULLYING_METADATA = dict[str, float](zip(UNIFIED, (0.93, 0.88, 0.91, 0.88, 0.89), strict=True))
# Its Table 3: the AUC of each choice of inputs, on its cyberbullying set.
_ABLATION = {
    "network": 0.641,
    "tweet": 0.799,
    "user": 0.806,
    "tweet user": 0.887,
    "tweet network": 0.908,
    "user network": 0.915,
    "tweet user network": 0.923,
    "text": 0.915,
    "text tweet": 0.930,
    "text network": 0.931,
    "text tweet user": 0.933,
    "text tweet network": 0.936,
    "text user": 0.938,
    "text user network": 0.955,
    "text tweet user network": 0.961,
}


def _ablation(folds: int) -> list[Row]:
    """By transfer, so that every row shares one text path and differs in its metadata alone."""
    rows = []
    for inputs, auc in _ABLATION.items():
        groups = tuple(group for group in inputs.split() if group != "text")
        strategy = "metadata" if "text" not in inputs else "transfer" if groups else "text"
        title = " + ".join(inputs.split()).capitalize() + ("" if " " in inputs else " only")
        rows.append(Row(title, Neural(strategy, groups), folds, {"auc": auc}))
    return rows


def _disco(*rows: tuple[str, Method, int, tuple[float | None, ...]]) -> list[Row]:
    keys = ("*/f1", "auc", "*/recall")
    return [
        Row(title, method, folds, {k: v for k, v in zip(keys, paper, strict=False) if v})
        for title, method, folds, paper in rows
    ]


_REPRESENTATIONS = _disco(
    ("Mean pretrained vector", Representation("pretrained"), 5, (0.317, 0.802)),
    ("Mean vector trained on the set", Representation("own"), 5, (0.326, 0.811)),
    ("1-grams", Representation("counts"), 5, (0.514, 0.919)),
)
_MODELS = _disco(
    ("Logistic regression", Baseline("logistic-regression"), 5, (0.702, 0.959)),
    ("Naive Bayes", Baseline("naive-bayes"), 5, (0.598, 0.933)),
    ("Linear SVM", Baseline("svm"), 5, (0.734, None)),
    ("MLP on TF-IDF", Baseline("tfidf-mlp"), 1, (0.747, 0.952)),
    ("MLP on vectors", Neural("text", encoder="mlp"), 1, (0.635, 0.911)),
    ("CNN", Neural("text", encoder="cnn"), 1, (0.648, 0.917)),
    ("LSTM", Neural("text", encoder="lstm"), 1, (0.771, 0.962)),
    ("Convolutional LSTM", Neural("text", encoder="convlstm"), 1, (0.746, 0.957)),
    ("GRU", Neural("text"), 1, ()),
)
_ANONYMITY = _disco(
    ("Logistic regression", Baseline("logistic-regression"), 5, (0.488, 0.913, 0.32)),
    ("With anonymity", Baseline("logistic-regression", anonymous=1), 5, (0.544, 0.907, 0.38)),
    ("MLP on TF-IDF", Baseline("tfidf-mlp"), 1, (0.616, 0.970, 0.52)),
    ("MLP with anonymity", Baseline("tfidf-mlp", anonymous=1), 1, (0.632, 0.876, 0.54)),
)
_USER_ID = _disco(
    ("With user id × 0.1", Baseline("logistic-regression", user_id=0.1), 5, ()),
    ("With user id × 1", Baseline("logistic-regression", user_id=1), 5, ()),
)


def _disco_tables(data: str, users: list[Row]) -> list[Table]:
    figures = ("*/f1", "auc")
    tables = (
        ("vectors", "Table I, n-grams against mean vectors", _REPRESENTATIONS, figures),
        ("models", "Table II, models", _MODELS, figures),
        ("users", "Table III, user data", users, (*figures, "*/recall")),
    )
    return [
        Table(f"{data}-{name}", f"DISCo's {title}, on {data}", data, rows, shown, folds=5)
        for name, title, rows, shown in tables
    ]


_AUTHOR = ("tweet", "user")
_PLAIN = ("auc", "f1", "macro_f1")
_SMALL = [
    Row("Character TF-IDF, logistic regression", Baseline("char-logistic-regression"), 3),
    Row("`modstream train`", Default(), 3),
]

TABLES = (
    Table(
        "davidson",
        "Davidson (the paper's Hate set)",
        "davidson",
        _strategies(("tweet",), _HATE, 3),
        (*UNIFIED, "macro_f1", "hate/recall"),
    ),
    Table(
        "waseem",
        "Waseem (the paper's Offensive set), random folds",
        "waseem_profiles",
        _strategies(_AUTHOR, _OFFENSIVE, 2),
        (*UNIFIED, "macro_f1"),
    ),
    Table(
        "waseem-authors",
        "Waseem, unseen authors",
        "waseem_profiles",
        [
            Row("Naive Bayes", Baseline("naive-bayes"), 5),
            Row("Metadata only", Neural("metadata", _AUTHOR), 5),
            Row("Text only", Neural("text"), 5),
            Row("Interleaved", Neural("interleaved", _AUTHOR), 5),
        ],
        (*_PLAIN, "racism/recall", "sexism/recall"),
        by="author",
        folds=5,
        pooled=True,
    ),
    *(
        Table(
            data,
            f"Sarcasm, on {data}",
            data,
            _strategies(("tweet",), _SARCASM, 2, 2),
            (*UNIFIED, "macro_f1"),
        )
        for data in ("isarcasm", "tweeteval_irony")
    ),
    Table(
        "ziems",
        "Cyberbullying from user and network features alone, on ziems, unseen authors",
        "ziems",
        [Row("Metadata only", Neural("metadata", ("own",)), 10, _BULLYING_METADATA)],
        (*UNIFIED, "macro_f1"),
        by="author",
    ),
    Table(
        "conda",
        "Game chat with the game's own metadata, on conda, unseen players",
        "conda",
        [
            Row("Naive Bayes", Baseline("naive-bayes"), 2),
            Row("Metadata only", Neural("metadata", ("own",)), 2),
            Row("Text only", Neural("text"), 2),
            Row("Interleaved", Neural("interleaved", ("own",)), 2),
        ],
        _PLAIN,
        by="author",
    ),
    Table("waseem-ablation", "Ablation on Waseem", "waseem_profiles", _ablation(2), ("auc",)),
    Table(
        "reddit-ablation",
        "Ablation on reddit_misogyny, unseen authors",
        "reddit_misogyny",
        _ablation(2),
        ("auc",),
        by="author",
    ),
    *_disco_tables("formspring", _ANONYMITY + _USER_ID),
    *_disco_tables("detox", _ANONYMITY),
    *(
        Table(
            f"small-{data}",
            f"{SMALL_ROWS:,} rows of {data}, tested on the rest",
            data,
            _SMALL,
            _PLAIN,
            folds=3,
            train_rows=SMALL_ROWS,
        )
        for data in ("founta2018", "formspring", "tweeteval_hate", "waseem", "conda")
    ),
)
