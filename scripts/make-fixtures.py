#!/usr/bin/env python3
"""Write tests/fixtures: the results and files of NumPy and PyTorch that the specs compare with."""

from pathlib import Path

import numpy as np
from fixtures import (
    attention,
    casts,
    convolution,
    einsum,
    elementwise,
    fft,
    files,
    gradients,
    indexing,
    lua,
    models,
    movement,
    nn,
    order,
    products,
    promotion,
    reductions,
)


def main() -> None:
    folder = Path(__file__).resolve().parent.parent / "tests" / "fixtures"
    folder.mkdir(exist_ok=True)
    with np.errstate(all="ignore"):
        texts = {
            "unary": lua.case_file(elementwise.unary_groups()),
            "binary": lua.case_file(elementwise.binary_groups()),
            "casts": lua.case_file(casts.groups()),
            "mixed_dtypes": lua.case_file(promotion.groups()),
            "promotion": lua.table_file(promotion.tables()),
            "reduction_axes": lua.case_file(reductions.axis_groups()),
            "reduction_dtypes": lua.case_file(reductions.dtype_groups()),
            "movement": lua.case_file(movement.groups()),
            "indexing": lua.case_file(indexing.groups()),
            "products": lua.case_file(products.groups()),
            "einsum": lua.case_file(einsum.groups()),
            "order": lua.case_file(order.groups()),
            "fft": lua.case_file(fft.groups()),
            "convolution": lua.case_file(convolution.groups()),
            "nn": lua.case_file(nn.groups()),
            "attention": attention.text(),
            "gradients": gradients.text(),
        }
    for name, text in texts.items():
        (folder / f"{name}.lua").write_text(text)
    files.write(folder / "files")
    models.write(folder / "models")


if __name__ == "__main__":
    main()
