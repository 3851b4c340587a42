"""The questions that counts cannot answer, asked of samples of rows."""
