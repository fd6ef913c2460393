# Commands of ./dev for the OpenCL back end.
