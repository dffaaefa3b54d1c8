"""Writes prices/table.json and prices/LICENSE from the package genai-prices. `scripts/prices` runs this."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, time
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from genai_prices import data, types

Json = dict[str, Any]

FOLDER = Path(__file__).parent.parent / "prices"
# Those who sell their own models. Of two with the same name, the first counts.
MAKERS = ["anthropic", "openai", "google", "deepseek", "x-ai", "mistral", "moonshotai", "zai", "minimax", "meta"]
RATES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "cache_write_1h": "cache_write_1h_mtok",
    "searches": "web_searches_kcount",
}
# The values of a variant's condition, and Mainstay's name for each.
SPEEDS = {"fast": "fast", "priority": "fast", "ultrafast": "ultrafast", "flex": "flex", "batch": "batch"}
# What Mainstay takes off a name that the table lacks, as `domain/spend/models.rs` does.
SUFFIX = re.compile(r"(-\d{8}|-\d{4}-\d{2}-\d{2}|-latest)$")


def spellings(clause: Any) -> Iterator[str]:
    """A prefix is taken for a whole name: `claude-opus-5` must not price `claude-opus-5-5`."""
    if isinstance(clause, types.ClauseOr):
        for inner in clause.or_:
            yield from spellings(inner)
    elif isinstance(clause, types.ClauseEquals):
        yield clause.equals
    elif isinstance(clause, types.ClauseStartsWith):
        yield clause.starts_with


def key(name: str) -> str:
    return name.lower().replace(".", "-")


def is_plain(name: str) -> bool:
    return re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*[A-Za-z0-9]", name) is not None


def tariff(price: types.ModelPrice) -> Json:
    rates = {ours: rate for ours, theirs in RATES.items() if (rate := getattr(price, theirs)) is not None}
    tiered = {name: rate for name, rate in rates.items() if isinstance(rate, types.TieredPrices)}
    usual = {name: float(rate.base if name in tiered else rate) for name, rate in rates.items()}
    if not tiered:
        return {"rates": usual}
    # These fail if a model has several thresholds, which the table's format cannot say.
    (above,) = {tier.start for rate in tiered.values() for tier in rate.tiers}
    higher = {name: float(rate.tiers[0].price) for name, rate in tiered.items()}
    return {"rates": usual, "long_context": {"above": above, "rates": usual | higher}}


def minutes(moment: time) -> int:
    in_utc = datetime.combine(date(2000, 1, 2), moment).astimezone(UTC)
    return in_utc.hour * 60 + in_utc.minute


def condition(constraint: Any) -> Json:
    if isinstance(constraint, types.StartDateConstraint):
        return {"from": int(datetime.combine(constraint.start_date, time(), UTC).timestamp()) * 1000}
    if isinstance(constraint, types.TimeOfDateConstraint):
        return {"minutes": [minutes(constraint.start_time), minutes(constraint.end_time)]}
    return {}


def standard_prices(model: types.ModelInfo) -> list[types.ConditionalPrice]:
    if isinstance(model.prices, list):
        return model.prices
    return [types.ConditionalPrice(constraint=None, prices=model.prices)]


def start(dated: Any) -> int:
    return condition(dated.constraint).get("from", 0)


def rules_of_speed(model: types.ModelInfo, speed: str, when: Json) -> Iterator[Json]:
    variants = [variant for variant in model.price_variants or [] if variant.when == when]
    # The package dates a first variant from when it was recorded. The price was the same before.
    known = replace(model, price_variants=[*variants, replace(min(variants, key=start), constraint=None)])
    last = None
    for since in sorted({0, *map(start, [*variants, *standard_prices(model)])}):
        current = tariff(known.get_prices(datetime.fromtimestamp(since / 1000, UTC), when))
        if current != last:
            yield {"speed": speed} | ({"from": since} if since else {}) | current
        last = current


def rules(model: types.ModelInfo) -> list[Json]:
    found = [condition(price.constraint) | tariff(price.prices) for price in standard_prices(model)]
    conditions = {
        SPEEDS[value]: variant.when
        for variant in model.price_variants or []
        for value in variant.when.values()
        if value in SPEEDS
    }
    for speed, when in conditions.items():
        found.extend(rules_of_speed(model, speed, when))
    return found


def models() -> Iterator[Json]:
    providers = {provider.id: provider for provider in data.providers}
    taken: set[str] = set()
    for maker in MAKERS:
        yield from models_of(providers[maker], taken)


def models_of(maker: types.Provider, taken: set[str]) -> Iterator[Json]:
    ids = {key(model.id) for model in maker.models}
    for model in maker.models:
        prices = rules(model)
        if not all({"input", "output"} <= rule["rates"].keys() for rule in prices):
            continue
        names = []
        for name in filter(is_plain, [model.id, *spellings(model.match)]):
            # A snapshot keeps its date only if another model has the name without it.
            short = SUFFIX.sub("", name)
            if key(short) == key(model.id) or key(short) not in ids:
                name = short
            # A bare word, such as `chat`, could be anybody's name for anything.
            if key(name) not in taken and not name.isalpha():
                taken.add(key(name))
                names.append(name.lower())
        if names:
            yield {"names": names, "prices": prices}


def main() -> None:
    package = distribution("genai-prices")
    lines = ",\n".join(json.dumps(model, separators=(",", ":")) for model in models())
    source = json.dumps(f"genai-prices {package.version}")
    (FOLDER / "table.json").write_text(f'{{"source":{source},"models":[\n{lines}\n]}}\n')
    credit = f"table.json is made from genai-prices {package.version}, https://github.com/pydantic/genai-prices.\n\n"
    (FOLDER / "LICENSE").write_text(credit + (package.read_text("licenses/LICENSE") or ""))


if __name__ == "__main__":
    main()
