def refund(paid, amount):
    """What is left of a payment after a refund."""
    return paid - amount
