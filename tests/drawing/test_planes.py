"""The picture of an observation's planes."""

from xml.etree import ElementTree

import numpy as np

import arimaa


def elements(svg, tag):
    return list(ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def test_planes_are_shaded_by_their_values():
    planes = np.zeros((24, 8, 8))
    planes[0, 7, :3] = 0.2, 1, -0.5
    paths = elements(arimaa.planes_svg(planes, 0), "path")
    found = {p.get("d"): (p.get("fill"), p.get("opacity")) for p in paths}
    assert [found[f"M{column} 0h1v1h-1z"] for column in range(3)] == [
        ("#7c3aed", "0.2"),
        ("#7c3aed", None),
        ("#ea580c", "0.5"),
    ]
