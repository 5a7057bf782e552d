"""Formulas as they are written and displayed: the tree, its parser and its printers."""
