"""The steps, as plain functions: read the store, call a room below, write the store."""
