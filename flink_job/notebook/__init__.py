"""What the Python API takes and gives: frames, results that draw themselves, and progress."""
