#!/usr/bin/env python3
"""Derives the constants of kernels/math_f32.h and kernels/math_f64.h. Needs mpmath.

Usage: scripts/fit-math.py [NAME...]

Prints each named set (all by default), lowest power first, under the name of the function that uses it.
"""

import struct
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mpmath import mp

Real = Any  # mpmath has no type hints
Curve = Callable[[Real], Real]

NODE_COUNT = 240
FIT_BITS = 320
TABLE_BITS = 1400


@dataclass(frozen=True)
class Shape:
    """What a polynomial stands for, and the relative error of the result per unit of its own error."""

    target: Curve
    weight: Curve


@dataclass(frozen=True)
class Fit:
    shape: Shape
    low: float
    high: float
    terms: int
    single: bool = False  # whether the coefficients are f32


def odd_tail(function: Curve, *leading: Real) -> Shape:
    """P such that function(x) = x (leading[0] + leading[1] z + ... + z^k P(z)), where z = x^2."""

    def ratio(z: Real) -> Real:
        return function(mp.sqrt(z)) / mp.sqrt(z)

    power = len(leading)
    return Shape(lambda z: (ratio(z) - mp.polyval(leading[::-1], z)) / z**power, lambda z: z**power / ratio(z))


def square_tail(function: Curve) -> Shape:
    """P such that function(x) = x + x^2 P(x)."""
    return Shape(lambda x: (function(x) - x) / x**2, lambda x: x**2 / function(x))


def log_of_ratio(s: Real) -> Real:
    return 2 * mp.atanh(s)


mp.prec = FIT_BITS
# erf(x) = 1 - exp(-x - x P(x))
ERF = Shape(lambda x: -mp.log(mp.erfc(x)) / x - 1, lambda x: x * mp.erfc(x) / mp.erf(x))
# cos(x) = 1 + z P(z)
COS = Shape(lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, lambda z: z / mp.cos(mp.sqrt(z)))
# 2^x = 1 + x P(x)
EXP2 = Shape(lambda x: (2**x - 1) / x, lambda x: x / 2**x)

FITS = {
    "expm1_reduced_f32": Fit(square_tail(mp.expm1), -0.3467, 0.3467, 5, single=True),
    "log1p_reduced_f32": Fit(square_tail(mp.log1p), -0.2929, 0.4143, 8, single=True),
    "sin_reduced_f32": Fit(odd_tail(mp.sin, 1), 0, 0.793**2, 3, single=True),
    "cos_reduced_f32": Fit(COS, 0, 0.793**2, 4, single=True),
    "tan_of_turns_f32": Fit(odd_tail(mp.tan, 1), 0, 0.793**2, 6, single=True),
    "tanh_f32": Fit(odd_tail(mp.tanh, 1), 0, 0.1734**2, 3, single=True),
    "tanh_f64": Fit(odd_tail(mp.tanh, 1), 0, 0.1734**2, 6),
    "arcsine_f32": Fit(odd_tail(mp.asin, 1), 0, 0.25, 5, single=True),
    "arctangent_f32": Fit(odd_tail(mp.atan, 1), 0, 1, 8, single=True),
    "sinh_f32": Fit(odd_tail(mp.sinh, 1), 0, 1, 3, single=True),
    "erf_f32": Fit(ERF, 0, 4, 8, single=True),
    "wide_log2_f32": Fit(odd_tail(lambda s: log_of_ratio(s) / mp.ln2), 0, 0.02944, 5),
    "wide_exp2_f32": Fit(EXP2, -0.5, 0.5, 6),
    "expm1_tail_f64": Fit(square_tail(mp.expm1), -0.3467, 0.3467, 10),
    "log1p_reduced_f64": Fit(odd_tail(log_of_ratio, 2), 0, 0.02944, 7),
    "sin_reduced_f64": Fit(odd_tail(mp.sin, 1), 0, 0.6169, 6),
    "cos_reduced_f64": Fit(COS, 0, 0.6169, 7),
    "arcsine_f64": Fit(odd_tail(mp.asin, 1), 0, 0.25, 12),
    "arctangent_f64": Fit(odd_tail(mp.atan, 1), 0, 1, 20),
    "sinh_f64": Fit(odd_tail(mp.sinh, 1), 0, 1, 7),
    "erf_f64": Fit(ERF, 0, 6, 23),
    "log_pair_f64": Fit(odd_tail(log_of_ratio, 2, mp.mpf(2) / 3), 0, 0.02944, 7),
}


def round_to_f32(value: Real) -> float:
    return float(struct.unpack("f", struct.pack("f", float(value)))[0])


def f32_literal(value: float) -> str:
    spellings = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return f"{next(short for short in spellings if round_to_f32(short) == value)!r}f"


def fit_polynomial(fit: Fit) -> tuple[list[float], Real]:
    """Lawson's reweighted least squares, which tends to the minimax fit. Returns it and its worst error.

    Coefficients are rounded one at a time, so that the later ones make up for the earlier ones' rounding.
    """
    angles = (mp.mpf(2 * i + 1) / (4 * NODE_COUNT) for i in range(NODE_COUNT))
    nodes = [fit.low + (fit.high - fit.low) * mp.sinpi(angle) ** 2 for angle in angles]
    weights = [abs(fit.shape.weight(x)) for x in nodes]
    columns = [[w * x**power for w, x in zip(weights, nodes)] for power in range(fit.terms)]
    remainder = [w * fit.shape.target(x) for w, x in zip(weights, nodes)]
    emphasis = [mp.one] * NODE_COUNT
    coefficients: list[float] = []
    while columns:
        for _ in range(3 if coefficients else 30):
            stressed = [[e * value for e, value in zip(emphasis, column)] for column in columns]
            normal = mp.matrix([[mp.fdot(left, right) for right in columns] for left in stressed])
            solution = list(mp.lu_solve(normal, [mp.fdot(left, remainder) for left in stressed]))
            errors = [abs(mp.fdot(row, solution) - want) for row, want in zip(zip(*columns), remainder)]
            total = mp.fdot(emphasis, errors)
            emphasis = [e * error / total + mp.mpf(1e-9) for e, error in zip(emphasis, errors)]
        coefficients.append(round_to_f32(solution[0]) if fit.single else float(solution[0]))
        remainder = [want - coefficients[-1] * value for want, value in zip(remainder, columns.pop(0))]
    return coefficients, max(abs(error) for error in remainder)


def describe_fit(name: str) -> str:
    fit = FITS[name]
    coefficients, error = fit_polynomial(fit)
    literals = ", ".join(map(f32_literal if fit.single else repr, coefficients))
    return f"// {name}: relative error 2^{float(mp.log(error, 2)):.1f}\n{literals}"


def centred_remainder(value: Real, modulus: Real) -> Real:
    return value - modulus * mp.nint(value / modulus)


def describe_half_turns(name: str) -> str:
    """1/pi in two parts, less the bits that only add whole turns to an f32 of at least 2^start."""
    lines = [f"// {name}"]
    starts = [0, 50, 77, 103]
    with mp.workprec(TABLE_BITS):
        for start, end in zip(starts, [*starts[1:], 128]):
            factor = centred_remainder(1 / mp.pi, mp.ldexp(1, 24 - start))
            high = float(factor)
            low = float(factor - high)
            overshoot = abs(low) * 2.0**end
            lines.append(f"{high.hex()}, {low.hex()} // from 2^{start}; overshoot {overshoot:.4f}")
    return "\n".join(lines)


def describe_quarter_turns(name: str) -> str:
    """2^(32 row) * 2/pi modulo 4 in four parts. The second ends exactly 53 bits below the first."""
    lines = [f"// {name}"]
    with mp.workprec(TABLE_BITS):
        for row in range(31):
            rest = centred_remainder(mp.ldexp(2 / mp.pi, 32 * row), 4)
            parts = [float(rest)]
            grid = mp.ldexp(1, mp.frexp(parts[0])[1] - 106)
            parts.append(float(grid * mp.nint((rest - parts[0]) / grid)))
            for _ in range(2):
                parts.append(float(rest - mp.fsum(parts)))
            lines.append(" ".join(f"{part.hex()}," for part in parts))
    return "\n".join(lines)


def main() -> None:
    describers = dict.fromkeys(FITS, describe_fit) | {
        "far_turns_f32": describe_half_turns,
        "far_turns_f64": describe_quarter_turns,
    }
    for name in sys.argv[1:] or describers:
        if name not in describers:
            sys.exit(f"fit-math: no set named {name}; there are {', '.join(describers)}")
        print(describers[name](name), flush=True)


if __name__ == "__main__":
    main()
