"""SVG and HTML of boards and of plain values."""
