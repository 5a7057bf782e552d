"""The statistics: likelihoods, their maxima and their kernels. It finds, and does not write."""
