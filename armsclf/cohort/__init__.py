"""Who is in the study: BIDS folders, manifests, tables and images."""
