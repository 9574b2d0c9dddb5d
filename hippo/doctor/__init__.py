"""The checks behind `hippo doctor`."""
