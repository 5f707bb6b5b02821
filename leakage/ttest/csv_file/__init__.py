"""Reads timings from text files, as people save them."""
