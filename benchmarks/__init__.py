"""Speed and memory, measured side by side. `make bench` runs all, `make bench ONLY=name` some.

A benchmark is a module of this folder with a function `measure()` that yields `Figure`s.
"""
