"""What simulated odours are made of."""

SOLVENTS = ("ethanol", "water", "heptane", "ethyl acetate")
CLEAN_AIR = "clean air"

# Shares of each vapour's saturation. The compounds are the spices' own; the shares are guesses.
SPICES = {
    "rosemary": {"water": 0.1, "cineole": 0.05, "pinene": 0.03, "camphor": 0.02},
    "chili": {"water": 0.1, "acetic acid": 0.04, "hexanal": 0.03, "pinene": 0.01},
    "garlic": {"water": 0.1, "diallyl disulfide": 0.06, "allyl methyl sulfide": 0.03},
}


def vapours(odour: str) -> dict[str, float]:
    """Any other name is a pure vapour."""
    return {} if odour == CLEAN_AIR else SPICES.get(odour, {odour: 1})
