def page(payments, number, size):
    start = (number - 1) * size
    return payments[start : start + size]
