"""The inner integrals of adaptive quadrature over two scalars. Start at `slices`."""
