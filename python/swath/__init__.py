"""Swath: fast neural-network and image operators for Arm and x86 CPUs."""

from swath._swath import *  # noqa: F403
from swath._swath import __version__ as __version__
