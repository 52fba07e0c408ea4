"""The runner under every command: find the inputs, plan the outputs, run the jobs, write safely.

`compress` and `commands` do so for each command, with the steps in the other files. Planning loads
no NumPy, so that a build with nothing to do ends at once.
"""
