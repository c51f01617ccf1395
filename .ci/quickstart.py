"""Saves the quickstart's cells and exponents on one system, and compares them on another.

Arguments: save or compare, the store, and the file.
"""

import sys

import numpy as np

import invstore

action, store, file = sys.argv[1:]
cube = invstore.Store(store).open("quickstart")
numbers = {name: variable.values for name, variable in cube.items()}
numbers["exponent"] = cube.invstore.rates()["exponent"].values

if action == "save":
    np.savez(file, **numbers)
else:
    saved = np.load(file)
    assert saved.keys() == numbers.keys()
    for name, values in numbers.items():
        np.testing.assert_allclose(values, saved[name], rtol=1e-6, err_msg=name, strict=True)
    print(f"{', '.join(numbers)}: the same to 1e-6")
