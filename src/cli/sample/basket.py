def total(items: list[tuple[int, int]], percent_off: int = 0) -> int:
    """The cost in cents of (price, quantity) pairs, after the discount."""
    subtotal = sum(price * quantity for price, quantity in items)
    return subtotal - percent_off
