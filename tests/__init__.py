import os

# Here, since BLAS reads it when NumPy is first imported, which conftest.py already does.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
