"""Files and databases to batches of checked rows and rejects. See docs/sources.md."""

from fairwatch.sources.database.pull import Pull
from fairwatch.sources.draft.config import draft_config
from fairwatch.sources.files import find_files
from fairwatch.sources.input_file import FileChanged, InputFile
from fairwatch.sources.reading import read_file

__all__ = ["FileChanged", "InputFile", "Pull", "draft_config", "find_files", "read_file"]
