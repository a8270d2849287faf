"""Every setting, once: flags, study-file keys and Python keywords all come from these models.

The modules here import nothing heavy, so that `armsclf --help` stays quick.
"""
