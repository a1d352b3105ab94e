import pytest

from fleetcast.site import wording


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (wording.number(None), "unknown"),
        (wording.number(0), "0"),
        (wording.number(1200.0), "1,200"),
        (wording.number(0.00035), "0.00035"),
        (wording.percent(1, 1215), "<1%"),
        (wording.percent(1214, 1215), ">99%"),
        (wording.duration(59_600), "1 min"),
        (wording.duration(610_000), "10 min 10 s"),
        (wording.duration(7_800_000), "2 h 10 min"),
        (wording.measured(-0.125, "score", change=True), "−12.5 points"),
        (wording.measured(-0.01, "seconds", change=True), "0.0"),
        (wording.listed(["a", "b", "c"]), "a, b and c"),
    ],
)
def test_figures_read_as_they_should(written, expected):
    assert written == expected
