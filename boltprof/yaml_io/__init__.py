"""YAML profiles. A C scanner reads what programs write, and ruamel.yaml reads what the scanner declines.

The writer is in C too, and gives llvm-bolt's layout.
"""
