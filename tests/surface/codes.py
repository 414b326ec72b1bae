import re
from pathlib import Path

import boltprof

# A code opens a call to `about`, `located` or `warn`, or a tuple that is passed on to one.
CODE = re.compile(
    r"""(?:about|located|warn|\[|^\s+|append\(|yield )\(?\s*\("([a-z][a-z0-9]*(?:-[a-z0-9]+)+)",\s""", re.MULTILINE
)


def warning_codes():
    texts = (path.read_text() for path in Path(boltprof.__file__).parent.rglob("*.py"))
    return {code for text in texts for code in CODE.findall(re.sub(r"\(\s+", "(", text))}
