"""A simulated population, a workspace made of it, and the configuration for AMAS."""

from fairwatch.demo.history import Incident, fix_day, incidents, write_demo
from fairwatch.demo.simulation import population
from fairwatch.demo.template import amas_config

__all__ = ["Incident", "amas_config", "fix_day", "incidents", "population", "write_demo"]
