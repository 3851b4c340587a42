"""The AMAS study, repeated on a held-out split."""
