"""Reading numeric columns from CSV, TSV and xlsx files."""
