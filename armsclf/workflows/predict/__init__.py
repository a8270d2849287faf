"""`armsclf predict`."""
