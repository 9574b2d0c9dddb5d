"""What was done in sessions: files touched, commits made, and failures got past.

All of it is worked out from the archived tool calls when it is asked for. Nothing is stored, so there is nothing to
migrate, to forget or to slow an ingest.
"""
