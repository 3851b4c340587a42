"""For the command line: a Prefect server of fairwatch's own, and running on the schedule.

Prefect reads its settings when it is imported. So `launch` and `serve` import it, and the modules
that use it, only after `settings.apply`.
"""
