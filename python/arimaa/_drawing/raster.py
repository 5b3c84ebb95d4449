"""Our SVG pictures as PNG, by resvg, and as an animated GIF, by Pillow."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence

from arimaa._base.imports import needing
from arimaa._drawing.canvas import FRAME, Svg, image_element


class Gif(bytes):
    """The bytes of a GIF file, which a notebook plays."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return image_element("A game of Arimaa", "image/gif", self)

    def __repr__(self) -> str:
        return f"<GIF of {len(self):,} bytes>"


def png(picture: Svg, background: str | None = None) -> bytes:
    with needing("image", "a PNG or GIF"):
        import resvg_py
    return bytes(
        resvg_py.svg_to_bytes(svg_string=picture, background=background, skip_system_fonts=True)
    )


def _showing_every_color(pictures: Sequence[Svg]) -> Iterator[Svg]:
    """A few of the pictures, which between them use every colour and every defined figure."""
    seen: set[str] = set()
    for picture in pictures:
        used = set(re.findall(r"#[\w-]+", picture.partition("</defs>")[2]))
        if not used <= seen:
            seen |= used
            yield picture


def gif(pictures: Sequence[Svg], seconds: Sequence[float]) -> Gif:
    """An endless animation that shows each picture, all of one size, for so many seconds."""
    with needing("image", "a GIF"):
        from PIL import Image

    def drawn(picture: Svg) -> Image.Image:
        return Image.open(io.BytesIO(png(picture, FRAME))).convert("RGB")

    # With one palette nothing flickers, and a frame need only store what has changed.
    samples = [drawn(picture) for picture in _showing_every_color(pictures)]
    width, height = samples[0].size
    strip = Image.new("RGB", (width, height * len(samples)))
    for index, sample in enumerate(samples):
        strip.paste(sample, (0, height * index))
    palette = strip.quantize(255, Image.Quantize.FASTOCTREE)
    frames = (drawn(each).quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures)
    durations = [10 * round(100 * each) for each in seconds]
    file = io.BytesIO()
    next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0)
    return Gif(file.getvalue())
