"""What plaintree raises. Each message names the cause and the remedy."""


class PlaintreeError(ValueError):
    """A request that cannot be met; the command line prints it as one line."""


class DataError(PlaintreeError):
    """A table, file or cell that cannot be used as it is."""


class ModelFileError(PlaintreeError):
    """A file that is not a whole, valid plaintree model."""


class PlaintreeWarning(UserWarning):
    """Something the user should know, though the result stands."""
