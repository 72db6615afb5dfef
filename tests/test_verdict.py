from array import array

import pytest
from hypothesis import given
from hypothesis import strategies as st

from snuffle_firmware.infer.verdict import CERTAIN, Verdict, look_step


def sniff(shares, signal="ok", flagged=(), window=60):
    verdict = Verdict(len(shares), window)
    scores = array("I", [int(share * CERTAIN) for share in shares])
    while not verdict.status:
        if verdict.add_sample(verdict.samples in flagged):
            verdict.add_look(scores, signal)
    return verdict


@pytest.mark.parametrize(
    ("shares", "status", "samples"),
    [
        ((0.02, 0.96, 0.02), "ok", 60),
        ((0.25, 0.70, 0.05), "ok", 80),
        ((0.40, 0.55, 0.05), "unknown", 300),
    ],
)
def test_a_clear_lead_ends_a_sniff_and_a_narrow_one_never_does(shares, status, samples):
    verdict = sniff(shares)
    assert (verdict.status, verdict.samples) == (status, samples)
    assert verdict.leader() == (1, pytest.approx(shares[1], abs=1e-5))


@pytest.mark.parametrize("signal", ["no-odour", "bad-signal"])
def test_a_gated_window_is_never_named(signal):
    assert sniff((1, 0), signal).status == signal


def test_a_flagged_sample_spoils_exactly_the_windows_that_hold_it():
    assert sniff((1, 0), flagged=[9]).samples == 70
    assert sniff((1, 0), flagged=[10]).samples == 80
    assert sniff((1, 0), flagged=range(0, 300, 50)).status == "bad-signal"


@given(st.integers(8, 500), st.lists(st.floats(0, 0.5), min_size=2, max_size=6))
def test_a_sniff_ends_on_a_look_within_five_windows(window, shares):
    verdict = sniff(shares, window=window)
    assert window <= verdict.samples <= 5 * window
    assert verdict.samples % look_step(window) == 0
