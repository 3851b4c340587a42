"""Facts and counts to pages and messages, which show aggregates only.

Sentences and headings stand in the templates. The modules here hand them figures.
"""
