"""The only place that knows DuckDB and the schema. One module for each concept."""
