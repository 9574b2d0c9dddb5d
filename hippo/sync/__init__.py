"""Exchanging turns and personal notes through a folder that something else keeps in step between machines."""
