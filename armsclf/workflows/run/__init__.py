"""`armsclf run`."""
