"""The charts, figures and tables that several pages share."""
