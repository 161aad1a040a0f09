from .._errors import InputError


class PutBackError(InputError):
    """Kernels cannot go into TVM, or an edit did not end up in the build."""
