"""Replies that were recorded elsewhere: tables, and the logs of other tools."""
