"""What machines cost, in words."""

from __future__ import annotations

from fractions import Fraction

from podledger.model.machine_type import Catalogue


def cost_text(cost: Fraction, catalogue: Catalogue) -> str:
    """With its unit."""
    digits = 2 if cost >= 100 else 4 if cost >= 0.1 else 6
    whole, _, fraction = f"{float(cost):,.{digits}f}".partition(".")
    if not catalogue.is_priced:
        return f"{whole}.{fraction}".rstrip("0").rstrip(".") + " cores"
    text, currency = f"{whole}.{fraction[:2]}{fraction[2:].rstrip('0')}", catalogue.currency
    text = f"{currency}{text}" if len(currency) <= 1 else f"{text} {currency}"
    return f"{text} per {catalogue.period}" if catalogue.period else text
