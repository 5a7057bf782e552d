"""The one reader of LaTeX, Markdown and notebooks, for `check` and `sync`.

Its stages, each of which uses only those before it:

1. `latex`, `markdown`: find the `regions` of one file that are not running text.
2. `files`: load a file, or a notebook's cells, with its regions.
3. `expansion`: follow `includes` and expand `macros` into a `source`.
4. `formulas` and `chains` find what `check` judges; `directives` finds what `sync` fills.

`reader` is the entry point.
"""
