import io
from xml.etree import ElementTree

import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from medsway.analysis.outline import Figure, Table
from medsway.core.records import Estimate
from medsway.report.figures.canvas import COLOURS, look
from medsway.report.figures.chart import MAX_POINTS, chart_of
from medsway.report.figures.draw import draw
from tests.report.builders import grid, number, rate

TABLE = Table("Accuracy", "", ("set", "arm"))
KINDS = ("points", "lines", "heatmap")


def chart(kind, *numbers, **options):
    return chart_of(Figure("A figure", kind, "table", ("y",), **options), grid(TABLE, *numbers))


def texts(drawing):
    return list(ElementTree.fromstring(drawing.svg).itertext())


@pytest.mark.parametrize("kind", KINDS)
def test_a_figure_is_the_same_each_time_and_its_labels_stay_text(kind):
    labels = ("$5 or $6_", "<b>&\x00", "剂量")
    found = chart(kind, *(number(label, "y", rate(0.4, 0.3, 0.5), "_m") for label in labels))
    drawing = draw(found, ["_m"])
    assert drawing == draw(found, ["_m"])
    assert {"$5 or $6", "<b>&", "剂量", "_m"} <= set(texts(drawing))


@pytest.mark.parametrize("kind", ["points", "lines"])
def test_each_number_is_drawn_where_its_spot_is_and_to_scale(kind):
    values = {"1": 0.1, "2": 0.3, "3": 0.9}
    numbers = [number(x, "y", rate(y, y - 0.1, y + 0.1), "second") for x, y in values.items()]
    drawing = draw(chart(kind, *numbers), ["first", "second"])
    image = imread(io.BytesIO(drawing.png))
    for _, x, y in drawing.spots:
        pixel = image[int(y / 100 * image.shape[0]), int(x / 100 * image.shape[1]), :3]
        assert tuple(pixel) == pytest.approx(to_rgb(COLOURS[1]), abs=0.01)
    a, b, c = (x if kind == "points" else -y for _, x, y in drawing.spots)
    assert a < b
    assert (c - a) / (b - a) == pytest.approx(4, abs=0.02)


def test_a_heat_map_writes_out_each_value_and_interval():
    drawing = draw(chart("heatmap", number("a", "y", rate(0.4, 0.31, 0.52))), ["m"])
    assert {"40%", "[31, 52]"} <= set(texts(drawing))


def test_a_column_can_be_the_x_axis():
    numbers = [
        number(label, column, rate(value, value, value))
        for label, x in (("high", 0.9), ("low", 0.2))
        for column, value in (("coverage", x), ("y", 0.5))
    ]
    drawing = draw(chart("lines", *numbers, x="coverage"), ["m"])
    assert [found.row[1] for found, _, _ in sorted(drawing.spots, key=lambda s: s[1])] == [
        "low",
        "high",
    ]
    assert "coverage, %" in texts(drawing)


def test_warnings_travel_with_the_image():
    def warned(label, model, *warnings):
        return number(label, "y", rate(0.4, 0.3, 0.5), model, warnings=("sample", *warnings))

    numbers = (warned("a", "m", "chance"), warned("b", "m", "chance", "mixed"), warned("a", "n"))
    written = texts(draw(chart("points", *numbers), ["m", "n"]))
    assert {"Warning: sample", "Warning for m: chance", "Warning (1): mixed"} <= set(written)
    assert written.count("(1)") == 1


def test_an_undefined_rate_is_not_drawn_as_zero():
    undefined = number("a", "y", Estimate("rate", None, n=0, k=0))
    assert chart("points", undefined) is None
    found = chart("points", undefined, number("b", "y", rate(0.4, 0.3, 0.5)))
    assert [point.category for point in found.points] == ["b"]
    assert "Undefined, and not drawn: 1." in found.notes()[0]


def test_a_figure_too_large_to_read_keeps_whole_rows_and_says_so():
    numbers = [number(str(i), "y", rate(0.4, 0.3, 0.5), m) for m in "mn" for i in range(MAX_POINTS)]
    found = chart("points", *numbers)
    assert sum(point.model == "n" for point in found.points) == MAX_POINTS / 2
    assert f"{MAX_POINTS} more values are only in the table." in found.notes()[0]


def test_models_differ_in_shape_and_not_only_in_colour():
    models = [f"model {i}" for i in range(20)]
    looks = [look(model, models) for model in models]
    assert len({found["marker"] for found in looks[:8]}) == 8
    assert len({tuple(found.values()) for found in looks}) == 20
