"""The versions of what imaging stores."""

# Raise this with any change that alters a map: stored maps of another version are made again.
METHOD_VERSION = 1
# Raise this with any change to volumes, regions, quality measures or verdicts. Maps and the models trained
# on them stay valid. Release 0.1.0 recorded none, and counts as 1.
MEASURES_VERSION = 2
