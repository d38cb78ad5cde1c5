"""The conversions of PTX 9.1. They are apart so that an older ptxas can still check all the others."""

from tests.conformance.generators.convert import conversions

if __name__ == "__main__":
    conversions(".rn.satfinite{.relu}.e4m3x2|e5m2x2.bf16x2", "100a", "9.1")
