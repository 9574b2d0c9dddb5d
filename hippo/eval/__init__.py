"""Measuring hippo: sets and cases, the sandbox, suites, metrics and reports."""
