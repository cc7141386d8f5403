"""The mathematics of the methods that the two papers describe or compare, one method a module."""
