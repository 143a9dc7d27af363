"""Making a run's calls, and estimating them beforehand."""
