import pytest
from matplotlib.figure import Figure

from kmquant.report import charts


@pytest.mark.parametrize(("options", "scale"), [({}, "linear"), ({"log": True}, "log")])
def test_the_elbow_has_linear_axes_unless_asked(options, scale):
    figure = Figure()
    charts.elbow([1, 2, 4], [90, 20, 10], [5, 6, 7], 2, True, **options)(figure)
    distortion = figure.axes[0]
    assert (distortion.get_xscale(), distortion.get_yscale()) == (scale, scale)
    assert distortion.lines[0].get_xydata().tolist() == [[1, 90], [2, 20], [4, 10]]
