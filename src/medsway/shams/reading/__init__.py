"""Reads drug labels and guidelines as rules, and finds the rules that apply to a patient."""
