"""The binding's types. A `memoryview` result is a typed column that owns its memory."""

# binding/module.c

class Damaged(Exception):
    """The core refused its input. `args` is the cause and the byte offset in the file."""

# binding/id_map.c

# binding/yaml.c

# binding/functions.c

# binding/x86.c

# binding/code.c
