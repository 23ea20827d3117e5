"""Types of the private native module. The public wrappers convert dtypes before they call it."""

__version__: str

def simd_levels() -> list[str]:
    """The instruction sets that this CPU runs, slowest first."""

def select_simd_level(name: str) -> None:
    """Use this instruction set from now on. Results do not depend on it."""
