"""A simulated population, a workspace made of it, and the configuration for AMAS."""

from fairwatch.demo.history import Incident, incidents, write_demo
from fairwatch.demo.simulation import population
from fairwatch.demo.template import amas_config

__all__ = ["Incident", "amas_config", "incidents", "population", "write_demo"]
