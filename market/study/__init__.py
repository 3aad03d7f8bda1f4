"""Many runs from one file: groups, repeats and sweeps."""
