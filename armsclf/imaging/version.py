"""Raise this with any change that alters a map: stored maps of another version are made again."""

METHOD_VERSION = 1
