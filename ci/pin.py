"""Pin recipes' first losses and scores for `vadbench check`: python -m ci.pin [METHOD...]

A named recipe that has no pin gets one. Without names, every pin is measured again.
"""

import sys

from vadbench.benchmarks.regression.pins import PINS_FILE, Pin, read_pins, write_pins
from vadbench.errors import UserError
from vadbench.files import temporary_cache


def pin_recipes(names: list[str]) -> None:
    pins = read_pins(PINS_FILE)
    pins += [Pin(method=name) for name in set(names) - {pin.method for pin in pins}]
    pins.sort(key=lambda pin: (pin.dataset != "synthetic", pin.method))
    with temporary_cache():
        for number, pin in enumerate(pins):
            if pin.method in (names or [pin.method]):
                pins[number] = pin.measured(pin.experiment())
                change, where = pin.largest_change(pins[number])
                moved = f"{where} moved most, by {change:.2f} times the tolerance"
                print(f"{pin.name}: {moved if pin.scores else 'new'}", flush=True)
    write_pins(PINS_FILE, pins)


if __name__ == "__main__":
    try:
        pin_recipes(sys.argv[1:])
    except UserError as error:
        sys.exit(f"Error: {error}")
