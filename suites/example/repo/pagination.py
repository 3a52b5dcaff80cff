def page(payments, number, size):
    return payments
