"""Hosts the C++ worker in a Python process, so that it can time Python code.

The C++ side, in ops/hosted, makes the inputs, calls the function and takes the samples. This side finds the
code that a case names, converts its arguments, and compiles it. `bridge` is all that C++ calls, and `library`
all that is called in C++. The package imports nothing else of opbench.
"""
