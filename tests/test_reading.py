import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from snuffle import SnuffleError
from snuffle.data.dataset import read_dataset
from snuffle.data.recording import read_recording
from snuffle.data.settings import Exposure, Settings
from tests.helpers import write_dataset, write_recording

SAMPLES = np.random.default_rng(0).normal(size=(50, 2)).round(3)
ROWS = [f"{n / 20:.2f},{a},{b}" for n, (a, b) in enumerate(SAMPLES)]
CLEAN = "\n".join(["time_s,a,b", *ROWS]) + "\n"


def read(tmp_path, text, **settings):
    path = tmp_path / "recording.csv"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return read_recording(path, Settings(**settings))


def with_times(name, stamp):
    return "\n".join([f"{name},a,b", *(f"{stamp(n)},{a},{b}" for n, (a, b) in enumerate(SAMPLES))])


SAVINGS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",", "   ").replace("\n", "\n  "),
    "padded": CLEAN.replace(",", " , "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Run 3, by the window\nExported,2026-01-02\n\n" + CLEAN,
    "spreadsheet title": "Run 3,,\n,,\n" + CLEAN,
    "comments": "# gain 16\n" + CLEAN.replace(ROWS[9], "# lid off\n" + ROWS[9]),
    "empty rows": CLEAN.replace(ROWS[9], ",,\n\n" + ROWS[9]) + ",,\n\n",
    "units row": CLEAN.replace("a,b\n", "a,b\ns,mV,mV\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "time in capitals": CLEAN.replace("time_s", "Time (s)"),
    "milliseconds": with_times("time_ms", lambda n: 7000 + 50 * n),
    "midnight": with_times(
        "Timestamp", lambda n: np.datetime64("2026-01-01T23:59:59.000") + 50 * n
    ),
    "index and label": "\n".join(
        [",time_s,a,b,label", *(f"{n},{r},mint" for n, r in enumerate(ROWS))]
    ),
    "context": "\n".join(["time_s,a,b,Temp,RH (%)", *(f"{row},21.5,40" for row in ROWS)]),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_everyday_savings_give_the_clean_result(tmp_path, saving):
    recording = read(tmp_path, SAVINGS[saving])
    np.testing.assert_array_equal(recording.samples, SAMPLES)
    assert (recording.channels, recording.rate_hz) == (("a", "b"), 20)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no table of numbers"),
        ("time_s,a,b\n", "no table of numbers"),
        (b"\x89PNG\r\n\x1a\n", "not UTF-8"),
        (CLEAN.replace(ROWS[9], "0.45,1.2,oops"), "line 11: 'oops' in column b"),
        (CLEAN.replace(ROWS[0], "0.00,1.2,oops"), "line 2: 'oops' in column b"),
        (CLEAN.replace(ROWS[9], ROWS[9] + ",7,8"), "line 11: more than the 3 cells"),
        (CLEAN.replace("a,b", "a,A"), "2 columns named a"),
        (with_times("timestamp", lambda n: 50 * n), "steps by 50, in an unknown unit"),
        (with_times("time_s", lambda n: -n), "do not rise evenly"),
        (with_times("c", lambda n: n * n % 7), "no time column"),
        ("\n".join(ROWS), "column 1 .ch1. rises in even steps"),
        ("\n".join(row.rsplit(",", 1)[0] for row in CLEAN.split()), "has 1 channels"),
    ],
)
def test_what_cannot_be_read_is_explained(tmp_path, text, words):
    with pytest.raises(SnuffleError, match=words):
        read(tmp_path, text)


@given(
    st.lists(
        st.tuples(st.integers(0, len(CLEAN)), st.text(',;"\t\n .-:#e0x\0', max_size=3)), max_size=4
    )
)
def test_damage_gives_a_recording_or_a_plain_error(tmp_path_factory, edits):
    text = CLEAN
    for at, inserted in edits:
        text = text[:at] + inserted + text[at + 1 :]
    try:
        assert read(tmp_path_factory.getbasetemp(), text).samples.ndim == 2
    except SnuffleError as error:
        assert "recording.csv" in str(error)


def test_channels_are_matched_by_name(tmp_path):
    recording = read(tmp_path, CLEAN, channels=("B", "A"))
    np.testing.assert_array_equal(recording.samples, SAMPLES[:, ::-1])
    with pytest.raises(SnuffleError, match="has no channel c; its columns are time_s, a, b"):
        read(tmp_path, CLEAN, channels=("a", "c"))


def test_a_headerless_file_takes_its_columns_from_the_settings(tmp_path):
    text = "\n".join(f"NaN\t{a}\t{b}" for a, b in SAMPLES)
    recording = read(tmp_path, text, columns=("humidity", "a", "b"), rate_hz=18.5)
    np.testing.assert_array_equal(recording.samples, SAMPLES)
    assert np.isnan(recording.context["humidity"])


def test_gaps_and_restarts_become_missing_samples(tmp_path):
    gap = read(tmp_path, "\n".join(["time_s,a,b", *ROWS[:20], *ROWS[23:]]))
    assert np.flatnonzero(np.isnan(gap.samples[:, 0])).tolist() == [20, 21, 22]
    restart = read(tmp_path, "\n".join(["time_s,a,b", *ROWS, *ROWS]))
    assert np.flatnonzero(np.isnan(restart.samples[:, 0])).tolist() == [50]


@pytest.mark.parametrize(("rate_hz", "factor"), [(30, 1), (40, 2), (99.9, 5)])
def test_fast_recordings_are_averaged_down(tmp_path, rate_hz, factor):
    recording = read_recording(write_recording(tmp_path / "a.csv", SAMPLES, rate_hz))
    assert recording.rate_hz == pytest.approx(rate_hz / factor)
    np.testing.assert_allclose(recording.samples[1], SAMPLES[factor : 2 * factor].mean(axis=0))


def test_exposure_spans():
    pumped = Exposure(start_s=20, sample_s=10, purge_s=10, cycles=5, skip_cycles=2)
    assert pumped.spans(20, 2100) == [range(1200, 1400), range(1600, 1800), range(2000, 2100)]
    assert Exposure().spans(20, 90) == [range(90)]


def test_sub_folders_are_labels_and_stray_files_are_passed_over(tmp_path):
    write_dataset(tmp_path)
    for stray in ("README.txt", "gas00/README.txt", "gas00/._0.csv", ".git/x.csv", "gas01/a.png"):
        (tmp_path / stray).parent.mkdir(exist_ok=True)
        (tmp_path / stray).write_text("not a recording")
    entries = read_dataset(tmp_path).entries
    assert [entry.label for entry in entries] == ["gas00", "gas00", "gas01", "gas01"]


def test_a_manifest_saved_by_a_spreadsheet(tmp_path):
    write_dataset(tmp_path)
    rows = [
        "My samples;;",
        "File; Label ;GROUP",
        r"gas00\0.csv;Garlic;Mon",
        ";;",
        "gas00/1.csv;garlic ;mon",
    ]
    (tmp_path / "Manifest.csv").write_text("\ufeff" + "\r\n".join(rows), encoding="utf-8")
    assert [(e.label, e.group) for e in read_dataset(tmp_path).entries] == [("Garlic", "mon")] * 2


def test_columns_in_another_order_are_put_right(tmp_path):
    write_recording(tmp_path / "x/0.csv", SAMPLES, names=["a", "b"])
    write_recording(tmp_path / "x/1.csv", SAMPLES[:, ::-1], names=["B", "A"])
    first, second = read_dataset(tmp_path).entries
    np.testing.assert_array_equal(first.recording.samples, second.recording.samples)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("dataset.toml", "rate = 20", "rate: unknown key"),
        ("dataset.toml", "rate_hz = 18,5", "not valid TOML"),
        ("dataset.toml", "[exposure]\nstart_s = -1", "exposure.start_s"),
        ("manifest.csv", "file,label\ngone.csv,a", "gone.csv: No such file"),
        ("manifest.csv", "file,label\ngas00/1.csv,a\ngas00/0.csv,", "lacks a file or a label"),
        ("manifest.csv", "file,label\ngas00/0.csv,salt,pepper", "line 2: more cells"),
        ("gas01/2.csv", CLEAN, "has channels a, b, but"),
        ("gas01/2.csv", with_times("time_s", lambda n: n / 10), "is at 10 Hz, but"),
    ],
)
def test_a_faulty_dataset_is_explained(tmp_path, name, text, words):
    (write_dataset(tmp_path) / name).write_text(text)
    with pytest.raises(SnuffleError, match=words):
        read_dataset(tmp_path)
