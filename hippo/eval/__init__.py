"""Internal. Sets and cases, the sandbox, suites, metrics and reports."""
