"""The options of the linkage kernels.

They never allocate, so they can do without reference counts (`_nrt`), whose atomic updates would
otherwise dominate every call that passes a tuple of arrays.
"""

from functools import partial

from prisim import compiling

kernel = partial(compiling.kernel, _nrt=False)
kernel_part = partial(compiling.kernel_part, _nrt=False, forceinline=True)
