"""Handles of the C interface, which each test makes and the fixtures destroy."""

from ctypes import c_void_p

import c_header
import pytest
from c_library import FUNCTIONS, c, given, options


@pytest.fixture
def make():
    """Makes handles, and destroys them afterwards in the order in which they were made."""
    made = []

    def create(function, *arguments):
        made.append((FUNCTIONS[function.__name__][-1], given(c_void_p, function, *arguments)))
        return made[-1][1]

    yield create
    for parameter, handle in made:
        getattr(c, f"{c_header.name_of(parameter)}_destroy")(handle)


@pytest.fixture
def context(make):
    return make(c.context_create, options(c.context_options, threads=2))


@pytest.fixture
def load(make, context):
    def load(model, **members):
        file = model.SerializeToString()
        settings = options(c.model_options, **members)
        return make(c.model_load_bytes, context, file, len(file), settings)

    return load
