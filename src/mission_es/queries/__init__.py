"""Every read of a store. None of them needs a running engine."""
