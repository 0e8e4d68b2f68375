"""Centralities, computed off the hot path. The worker imports only `background`, which is light."""
