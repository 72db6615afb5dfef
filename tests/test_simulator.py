import numpy as np
import pytest

import snuffle
from snuffle.data.dataset import read_dataset
from snuffle.virtual.physics import RATE_HZ, Chip, Coatings, Response, Sitting, Wander

GAIN, UPTAKE, RELAX, STIFFENING = 2.0, 1.5, 8.0, 3.0
RESPONSE = Response(*(np.array([value]) for value in (GAIN, UPTAKE, RELAX, STIFFENING)))


def test_the_step_response_is_the_closed_form():
    coatings = Coatings(RESPONSE)
    found = np.concatenate([coatings(np.ones(500)) for _ in range(10)])[:, 0]
    t = np.arange(1, 5001) / RATE_HZ
    a = (STIFFENING * RELAX - UPTAKE) / (RELAX - UPTAKE)
    expected = GAIN * (1 - a * np.exp(-t / UPTAKE) - (1 - a) * np.exp(-t / RELAX))
    np.testing.assert_allclose(found, expected, atol=0.005)
    assert found.max() > 1.5 * GAIN  # it overshoots


@pytest.mark.parametrize("hz", [0.1, 1, 3])
def test_the_gain_is_the_transfer_functions(hz):
    t = np.arange(20_000) / RATE_HZ
    output = Coatings(RESPONSE)(np.cos(2 * np.pi * hz * t))[10_000:, 0]
    s = 2j * np.pi * hz
    expected = GAIN * (1 + STIFFENING * RELAX * s) / ((1 + UPTAKE * s) * (1 + RELAX * s))
    assert output.std() * 2**0.5 == pytest.approx(abs(expected), rel=0.01)


def test_wander_has_unit_variance():
    assert Wander(np.random.default_rng(0), 0.1, 1)(200_000).std(axis=0) == pytest.approx(
        1, abs=0.06
    )


def test_the_hand_waves_at_about_3_hz():
    samples = Sitting(Chip(), np.random.default_rng(0)).advance(9000, "ethanol")
    power = abs(np.fft.rfft(np.diff(samples[:, 0]))) ** 2
    assert 1.8 < np.fft.rfftfreq(8999, 1 / RATE_HZ)[90 + power[90:900].argmax()] < 3.8


def test_a_seed_repeats_and_adding_rounds_never_does(tmp_path):
    for name in ("a", "b", "b"):
        snuffle.simulate(tmp_path / name, rounds=1, seconds=2)
    a, b = ([e.recording.digest for e in read_dataset(tmp_path / n).entries] for n in "ab")
    assert a == b[:4]
    assert len(set(b)) == 8


def test_a_chip_drifts_with_age():
    new, old = Chip(3), Chip(3, age_days=100)
    assert 0.02 < abs(old.response("x").gain_mv / new.response("x").gain_mv - 1).max() < 0.5
    assert 0.02 < abs(old.offsets_mv - new.offsets_mv).max() < 1
