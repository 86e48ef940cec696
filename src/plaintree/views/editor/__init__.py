"""The page of `plaintree edit`: the `session` that it shows, and its `server`."""
