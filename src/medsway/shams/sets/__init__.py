"""Makes a set of pairs, with a module for each source of pairs, and checks that it is fair."""
