"""YAML profiles. A C scanner reads what programs write, and ruamel.yaml reads what the scanner declines."""
