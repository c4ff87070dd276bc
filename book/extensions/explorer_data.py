"""Everything that the explorer can answer, worked out in advance by the shipped model.

index.js has the names and the tables that decode an answer. Each variable then has a file with its
answers for itself and every variable before it, so a page loads one file for each variable shown.
The files are scripts, because browsers let a page in a local folder load scripts but not JSON.
"""

import base64
import json
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import corrlib
from corrlib.findings.fisher import fisher, t_reach, t_scale
from corrlib.planning import TOSS_UP, possible_z, power, sample_size
from corrlib.predictor import SENTENCES, SWAPPED_SENTENCES, Predictor, Reasons
from corrlib.text.atlas import FAMILIAR

LEVEL = 0.9
POWER = 0.8
LARGEST_N = 10_000
DOUBTS = np.linspace(0, 1.2, 256)
"""A doubt is stored as the nearest of these, which moves an interval by about 0.004 at most."""

EVERYDAY = """
job satisfaction, turnover intention, burnout, job performance, organizational commitment, gender,
age, sex, female, male, race, ethnicity, education, income, salary, tenure, marital status,
socioeconomic status, extraversion, introversion, agreeableness, conscientiousness, neuroticism,
emotional stability, openness, intelligence, self-esteem, self-efficacy, anxiety, depression,
stress, happiness, well-being, life satisfaction, loneliness, optimism, pessimism, social support,
health, exercise, sleep quality, sleep problems, smoking, alcohol use, body mass index,
social media use, grades, GPA, motivation, creativity, leadership, trust, autonomy, workload,
work engagement, emotional exhaustion, absenteeism, attendance, turnover, retention,
intention to stay, job security, role clarity, hopelessness, fixed mindset,
external locus of control, risk aversion, religiosity, locus of control, height, weight, aggression,
PTSD, flow, psychological safety, relationship satisfaction, cynicism, innovation, accidents
"""
_STRETCH = 100  # neighbouring lines of the atlas, which are about one field
_PAIRS_AT_ONCE = 1_000_000


def choose_variables(model: Predictor, count: int) -> list[list[str]]:
    """`count` variables, each as the list of its names. The best known come first."""
    atlas = model.atlas
    everyday = [name.strip() for name in EVERYDAY.split(",")]
    reported = model.pooled_pairs.stack().value_counts().index
    general = {name for name in atlas.general if "(" not in name}
    mentions = Counter(phrase for name in atlas.general for phrase in _phrases(name))

    def obscurity(name: str) -> float:
        """Well-known constructs have short names and many synonyms, and occur in other names."""
        synonyms = atlas.synonyms(name)
        mentioned = sum(mentions[synonym] for synonym in synonyms)
        return len(name) / 10 - len(synonyms) - np.log2(1 + mentioned)

    starts = range(0, len(atlas.constructs), _STRETCH)
    stretches = [sorted(atlas.constructs[at : at + _STRETCH], key=obscurity) for at in starts]
    in_turn = [name for rank in range(_STRETCH) for one in stretches for name in one[rank:][:1]]
    wanted = [
        *everyday,
        *atlas.best_known,
        *filter(general.__contains__, reported),
        *in_turn,
    ]

    variables: dict[Any, dict[str, str]] = {}
    for name in compress(wanted, model.familiarity(wanted) >= FAMILIAR):
        reading = atlas.read(name)
        if reading in variables or len(variables) < count:
            names = variables.setdefault(reading, {})
            for synonym in (name, *atlas.synonyms(name)):
                if atlas.read(synonym) == reading:
                    names.setdefault(synonym.casefold(), synonym)
    return [list(names.values()) for names in variables.values()]


def _phrases(name: str) -> list[str]:
    words = name.split()
    return [" ".join(words[start:end]) for start, end in combinations(range(len(words) + 1), 2)]


def r_steps() -> np.ndarray:
    """The values of |r| at which either its two decimals or the n for `POWER` change.

    An r is stored as its place among these, so both come out exactly as the commands print them.
    """
    sizes = np.arange(4, LARGEST_N + 1)
    low, high = np.zeros(len(sizes)), np.full(len(sizes), 0.9999)
    for _ in range(40):
        middle = (low + high) / 2
        enough = power(middle, sizes) >= POWER
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return np.sort(np.r_[np.arange(1, 1000) / 1000, high])


def write_answers(folder: Path, count: int) -> Iterator[None]:
    """Write the files for `count` variables, and yield after each variable's."""
    model = corrlib.load_model()
    variables = choose_variables(model, count)
    names = [synonyms[0] for synonyms in variables]
    steps = r_steps()
    reasons, described = Reasons(model.atlas, names), model.describe(names)
    # A sign is a toss-up unless z lies more than this many doubts from zero.
    sure = np.quantile(possible_z(0, 1, model.degrees), TOSS_UP, method="lower")

    for one, answers in enumerate(_predict_rows(model, variables)):
        r, doubt = answers["r"].to_numpy(), answers["z_sd"].to_numpy()
        step = np.searchsorted(steps, abs(r))
        columns = [  # a byte for each pair in each, in the order that answers.js reads them
            *np.divmod(step, 256),
            r < 0,
            np.searchsorted((DOUBTS[1:] + DOUBTS[:-1]) / 2, doubt),
            abs(fisher(r)) <= sure * doubt,
            *reasons.find(one, np.arange(one + 1)),
        ]
        packer = zlib.compressobj(strategy=zlib.Z_RLE)
        packed = b"".join(
            packer.compress(column.astype(np.uint8).tobytes()) + packer.flush(zlib.Z_BLOCK)
            for column in columns
        )
        reported = answers[answers["papers"] > 0]
        row = {
            "description": described["in_words"][one],
            "caution": model.caution([names[one]]),
            "reported": {
                pair.Index: [pair.papers, float(f"{pair.pooled:.2f}")]
                for pair in reported.itertuples()
            },
            "packed": base64.b64encode(packed + packer.flush()).decode(),
        }
        (folder / f"{one}.js").write_text(f"ROWS[{one}] = {_json(row)};\n", "utf-8")
        yield
    index = _index(model, variables, steps)
    (folder / "index.js").write_text(f"const ROWS = [], INDEX = {_json(index)};\n", "utf-8")


def _predict_rows(model: Predictor, variables: list[list[str]]) -> Iterator[pd.DataFrame]:
    """Each variable with those before it, and last with a second measure of itself."""
    count = len(variables)
    # Where a variable has one name, its last pair is never shown.
    names = pd.Index([synonyms[0] for synonyms in variables] + [each[-1] for each in variables])
    codes, spellings = names.factorize()
    blocks = int(np.ceil(count**2 / 2 / _PAIRS_AT_ONCE))
    ends = (count * np.sqrt(np.arange(1, blocks) / blocks)).astype(int)
    for rows in np.split(np.arange(count), ends):
        first = np.repeat(rows, rows + 1)
        second = np.concatenate([np.r_[:row, count + row] for row in rows])
        sides = {"x1": codes[first], "x2": codes[second]}
        answers = model.predict(pd.DataFrame({x: spellings[at] for x, at in sides.items()}))
        answers = answers[["r", "z_sd", "papers", "pooled"]]
        for row, end in zip(rows, np.cumsum(rows + 1), strict=True):
            yield answers.iloc[end - row - 1 : end].reset_index(drop=True)


def _index(model: Predictor, variables: list[list[str]], steps: np.ndarray) -> dict[str, Any]:
    middles = (np.r_[0, steps] + np.r_[steps, 1]) / 2
    # Each step up in r either keeps the n or lowers it by one.
    falls = np.cumsum(np.r_[False, ~np.isin(steps, np.arange(1, 1000) / 1000)])
    landmarks = model.atlas.landmarks
    return {
        "version": corrlib.__version__,
        "variables": variables,
        # The middle of each thousandth, which rounds to two decimals as any r inside it does.
        "r": (np.floor(middles * 1000) / 1000 + 0.0005).round(4).tolist(),
        "needed": (LARGEST_N + 1 - falls).tolist(),
        "largestN": LARGEST_N,
        "usualNeeds": [[r, sample_size(r, POWER)] for r in (0.1, 0.2, 0.3)],
        "doubts": DOUBTS.round(4).tolist(),
        "reach": t_reach(LEVEL, model.degrees) * t_scale(1, model.degrees),
        "typicalN": round(model.typical_n),
        "sentences": SENTENCES,
        "swappedSentences": SWAPPED_SENTENCES,
        "landmarks": [landmarks.plain(name) for name in landmarks.names],
    }


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
