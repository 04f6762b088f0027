"""The packet bodies of each role as `TypedDict`s, with one module per role."""
