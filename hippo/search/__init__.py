"""The parts that rankers share."""
