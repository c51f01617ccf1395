"""scikit-learn's constant × RBF + white kernel, tuned by its evidence, on one core.

Runs in the peer's environment. It reads the arrays in a file, and replaces them by its results.
"""

import sys
import time
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

STEP = 1e-4


def main(path: str) -> None:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

    warnings.simplefilter("ignore", ConvergenceWarning)
    given, means = dict(np.load(path)), []
    at = given["at"][:, None]
    # The search starts near the right length, and may go far below the default least noise.
    kernel = ConstantKernel() * RBF(0.1) + WhiteKernel(0.01, (1e-10, 1e5))
    with threadpool_limits(1):
        start = time.perf_counter()
        for x, y in zip(given["x"], given["y"], strict=True):
            mean = GaussianProcessRegressor(kernel, normalize_y=True).fit(x[:, None], y).predict
            if given["derivative"]:
                means.append((mean(at + STEP) - mean(at - STEP)) / (2 * STEP))
            else:
                means.append(mean(at))
        np.savez(path, means=means, seconds=time.perf_counter() - start)


if __name__ == "__main__":
    main(sys.argv[1])
