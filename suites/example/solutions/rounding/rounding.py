from decimal import Decimal


def to_cents(price):
    return round(Decimal(price) * 100)
