"""What all pictures share: the SVG document, its colours, and the check of input arrays."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np

from arimaa._base import checks
from arimaa._base.types import Array

# Pictures bring their own background, so they read the same on light and dark pages.
FRAME = "#2f3640"
ON_FRAME = "#e8e6e1"


class Svg(str):
    """SVG text that a notebook shows as a picture."""

    __slots__ = ()

    def _repr_svg_(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        """An image element, as JupyterLab shows bare SVG only in notebooks marked as trusted."""
        return self.as_image("An Arimaa diagram")

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(f"<SVG of {len(self):,} characters>")

    def as_image(self, description: str) -> str:
        return image_element(description, "image/svg+xml", self.encode())


def image_element(description: str, media_type: str, data: bytes) -> str:
    """An HTML element that survives a notebook's sanitizer, as inline SVG does not."""
    source = f"data:{media_type};base64,{base64.b64encode(data).decode()}"
    return f'<img alt="{description}" style="max-width:100%;height:auto" src="{source}">'


def document(title: str, box: tuple[int, int], size: int, defs: str, body: str) -> Svg:
    """A whole SVG document. `box` is its extent in its own units, `size` its width in pixels."""
    width, height = box
    size = checks.count("size", size, 1, 10_000)
    return Svg(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{size}" '
        f'height="{round(size * height / width)}" role="img" stroke-linecap="round" '
        f'stroke-linejoin="round"><title>{title}</title><defs>{defs}</defs>'
        f'<rect width="{width}" height="{height}" rx="14" fill="{FRAME}"/>{body}</svg>'
    )


def numbers(name: str, value: Any, *shapes: tuple[int, ...]) -> Array:
    """`value` as a finite float array of one of these shapes. A batch axis of one is dropped."""
    array = np.asarray(value.detach().cpu().float() if hasattr(value, "detach") else value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    array = array.astype(float)
    if array.shape[:1] == (1,) and array.shape[1:] in shapes:
        array = array[0]
    if array.shape not in shapes:
        raise ValueError(
            f"{name} must have shape {' or '.join(map(str, shapes))}, not {array.shape}"
        )
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or an infinity")
    return array
