#!/usr/bin/env bash
# Runs the C core's tests against an extension built with ASan and UBSan: sanitize.sh PYTHON [pytest's arguments]
# It works on a copy in build/sanitize, so the normal build stays as it is.
set -euo pipefail
python=$("$1" -c 'import sys; print(sys.executable)')
shift
cd "$(dirname "$0")/../.."
copy=$PWD/build/sanitize

rm -rf "$copy"
mkdir -p "$copy"
tar --create --exclude=./{.git,.venv,build,dist,'.*_cache',.hypothesis} --exclude={__pycache__,'_core*.so'} . |
    tar --extract --directory "$copy"
cd "$copy"
CC=gcc BOLTPROF_SANITIZE=1 "$python" setup.py --quiet build_ext --inplace

# ASan must be loaded first, and needs the C++ library by then if any module is to throw. Python frees little at exit,
# so finding leaks is left to the fuzz targets. Its own allocator would hide the ends of small buffers. Tests check
# who gets a SIGBUS, so ASan must not take it.
cat >python <<END
#!/bin/sh
export LD_PRELOAD='$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)'
export ASAN_OPTIONS=detect_leaks=0:abort_on_error=1:handle_sigbus=0:allocator_may_return_null=1:malloc_context_size=5
export UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1
export PYTHONMALLOC=malloc PYTHONPATH="$copy\${PYTHONPATH:+:\$PYTHONPATH}" BOLTPROF_SANITIZED_PYTHON='$copy/python'
exec '$python' "\$@"
END
chmod +x python

# Left out: live tests, and those of what lies above the library. A report must reach the terminal before the abort.
exec ./python -m pytest --capture=sys -m 'not needs and not unsanitized' \
    --ignore=tests/{cli,surface,tools,reports/test_html.py,test_docs.py,test_packaging.py,test_structure.py} "$@"
