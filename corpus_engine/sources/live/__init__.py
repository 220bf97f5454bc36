"""A search service as a source: its `definition`, its HTTP `client`, and the `source` itself."""
