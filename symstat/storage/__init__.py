"""Reading and atomic writing of files, data tables and settings."""
