"""Stable import paths for everything that ends up in a user's pickle."""


def publish(package: str, *classes: type) -> None:
    """Make pickle name these classes by ``package``, so that their modules are free to move."""
    for cls in classes:
        cls.__module__ = package
