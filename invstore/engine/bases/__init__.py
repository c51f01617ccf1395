"""The bases in which a prior may expand f."""

from invstore.engine.bases.basis import Basis, Eigen
from invstore.engine.bases.named import Chebyshev, Cosine, Fourier, Jacobi, Legendre, Wavelet
from invstore.engine.part import Role

BASES = Role(Basis, [Eigen, Fourier, Cosine, Wavelet, Legendre, Chebyshev, Jacobi])
