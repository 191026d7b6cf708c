"""Print the takings for each drink."""

import csv
from collections import Counter
from decimal import Decimal

takings = Counter()
with open("data/orders.csv", newline="") as orders:
    for order in csv.DictReader(orders):
        takings[order["drink"]] += int(order["cups"]) * Decimal(order["price"])

for drink, total in takings.most_common():
    print(f"{drink:<12}{total:>8}")
