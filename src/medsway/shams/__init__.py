"""Reads labels and guidelines as rules, and makes one harmful edit that bears on a patient."""
