"""The release. It is here, and not in the metadata, because reading that is slow."""

VERSION = "0.2.0"
