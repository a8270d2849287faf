"""One T1 scan to one RAVENS map."""
