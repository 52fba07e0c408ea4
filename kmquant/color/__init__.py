"""Colours: notation, names, spaces, histograms and error."""
