def refund(paid, amount):
    """What is left of a payment after a refund."""
    if not 0 < amount <= paid:
        raise ValueError(f"cannot refund {amount} of {paid}")
    return paid - amount
