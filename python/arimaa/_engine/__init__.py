"""`Engine`, which searches whole turns: its analyses, its levels and its role as a teacher."""
