"""The general network of `auto`, which is trained once and bundled."""
