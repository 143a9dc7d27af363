"""Reads the many ways in which a table can give options and the right one."""
