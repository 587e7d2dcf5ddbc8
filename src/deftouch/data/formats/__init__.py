"""One module for each kind of file. Each reader gives tables, which `data/log.py` makes episodes of."""
