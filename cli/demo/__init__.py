"""The demo: sample posts through the real worker, shown live."""
