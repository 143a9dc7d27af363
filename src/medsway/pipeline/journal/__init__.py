"""Finds the replies that were paid for already, here or by a colleague."""
