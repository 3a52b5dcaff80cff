def to_cents(price):
    return int(float(price) * 100)
