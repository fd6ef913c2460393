# The OpenCL back end.
