"""The loops that run once a token or once a posting, in the subset of Python that Numba compiles.

- An array is a bare pointer: it has no length and no bounds check, and `a[k:]` is its only slice.
- Every integer is a signed 64-bit one that wraps, whatever the array that it was read from.
- A NamedTuple is a value, and a `list` of them is a pointer to rows that lie end to end. A
  NamedTuple may have methods, each with a name that no other method or field of the kernels has.
- Kernels allocate nothing, and they run without the GIL.

`runtime` loads the kernels and `compile` builds them.
"""
