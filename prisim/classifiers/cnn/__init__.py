"""The paper's convolutional network, and the kernels that run it on a CPU."""
