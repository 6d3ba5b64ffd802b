#!/usr/bin/env python3
"""DLPack against NumPy, and PyTorch where it is installed, through ctypes and the C API on the CPU.

NumPy has spoken the versioned struct since 2.1. The library is MOONFUSE_LIBRARY.
"""

import ctypes
import gc
import importlib.util
import os
import sys
import unittest
import weakref
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p, py_object
from typing import Any

import numpy as np

DTYPES = "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"
MF_MUL = 2
HAS_TORCH = importlib.util.find_spec("torch") is not None


def declare(library: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Any:
    function = getattr(library, name)
    function.restype, function.argtypes = result, arguments
    return function


mf = ctypes.CDLL(os.environ["MOONFUSE_LIBRARY"])
for suffix in ("", "_legacy"):
    declare(mf, "mf_to_dlpack" + suffix, c_void_p, c_void_p, c_void_p)
    declare(mf, "mf_from_dlpack" + suffix, c_void_p, c_void_p, c_void_p, c_bool, c_void_p)
for releasing in ("mf_context_release", "mf_context_close", "mf_tensor_release"):
    declare(mf, releasing, None, c_void_p)
declare(mf, "mf_context_create", c_void_p, c_char_p, c_void_p)
declare(mf, "mf_code_name", c_char_p, c_int)
declare(mf, "mf_tensor_dtype", c_int, c_void_p)
declare(mf, "mf_number", c_void_p, c_void_p, c_double, c_void_p)
declare(mf, "mf_update", c_bool, c_int, c_void_p, c_void_p, c_void_p)
declare(mf, "mf_binary", c_void_p, c_int, c_void_p, c_void_p, c_void_p)
declare(mf, "mf_copy_to", c_bool, c_void_p, c_void_p, c_size_t, c_void_p, c_void_p)
declare(mf, "mf_from_host", c_void_p, c_void_p, c_void_p, c_int, POINTER(c_int64), c_int, c_void_p)
new_capsule = declare(ctypes.pythonapi, "PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
capsule_pointer = declare(ctypes.pythonapi, "PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
rename_capsule = declare(ctypes.pythonapi, "PyCapsule_SetName", c_int, py_object, c_char_p)

# A capsule keeps the address of its name. Each pair is the name of a fresh one and of one that was consumed.
NAMES = {False: (b"dltensor_versioned", b"used_dltensor_versioned"), True: (b"dltensor", b"used_dltensor")}


class Refused(Exception):
    """Holds the name of the error's code."""


def call(name: str, *arguments: Any) -> Any:
    error = (c_int * 2048)()  # larger than an mf_error, which starts with its code
    result = getattr(mf, name)(*arguments, error)
    if not result:
        raise Refused(mf.mf_code_name(error[0]).decode())
    return result


class Exporter:
    """A tensor, as Python's protocol wants it."""

    def __init__(self, tensor: int, legacy: bool = False) -> None:
        self.tensor, self.legacy = tensor, legacy

    def __dlpack__(self, **_: Any) -> Any:
        managed = call("mf_to_dlpack_legacy" if self.legacy else "mf_to_dlpack", self.tensor)
        return new_capsule(managed, NAMES[self.legacy][0], None)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


def to_numpy(tensor: int, legacy: bool = False) -> Any:
    exporter: Any = Exporter(tensor, legacy)
    return np.from_dlpack(exporter)


class Peer(unittest.TestCase):
    def setUp(self) -> None:
        self.context = call("mf_context_create", b"cpu")
        self.addCleanup(mf.mf_context_release, self.context)

    def hold(self, tensor: int) -> int:
        self.addCleanup(mf.mf_tensor_release, tensor)
        return tensor

    def take(self, array: Any, legacy: bool = False, copy: bool = False) -> int:
        capsule = array.__dlpack__() if legacy else array.__dlpack__(max_version=(1, 0))
        managed = capsule_pointer(capsule, NAMES[legacy][0])
        tensor: int = call("mf_from_dlpack_legacy" if legacy else "mf_from_dlpack", self.context, managed, copy)
        rename_capsule(capsule, NAMES[legacy][1])
        return tensor

    def upload(self, array: Any) -> int:
        dtype, shape = DTYPES.split().index(array.dtype.name), (c_int64 * array.ndim)(*array.shape)
        return self.hold(call("mf_from_host", self.context, array.ctypes.data, dtype, shape, array.ndim))

    def assert_holds(self, tensor: int, want: Any) -> None:
        got = np.empty(want.shape, want.dtype)
        call("mf_copy_to", tensor, got.ctypes.data, got.nbytes, None)
        np.testing.assert_array_equal(got, want)

    def double(self, tensor: int) -> None:
        call("mf_update", MF_MUL, tensor, self.hold(call("mf_number", self.context, 2)))


class NumPy(Peer):
    def test_every_dtype_and_rank_in_both_directions_and_both_structs(self) -> None:
        for number, dtype in enumerate(DTYPES.split()):
            for shape in [(), (3,), (2, 1, 3), (0, 2)] if dtype != "bfloat16" else []:
                want = np.arange(np.prod(shape)).astype(dtype).reshape(shape)
                for legacy in (False, True):
                    np.testing.assert_array_equal(to_numpy(self.upload(want), legacy), want, strict=True)
                    taken = self.hold(self.take(want, legacy))
                    self.assertEqual(mf.mf_tensor_dtype(taken), number)
                    self.assert_holds(taken, want)

    def test_writes_show_on_both_sides_but_not_in_results(self) -> None:
        exported, theirs = self.upload(np.arange(4, dtype=np.float32)), np.arange(-1, 4, dtype=np.float32)[1:]
        for tensor, array in [(exported, to_numpy(exported)), (self.hold(self.take(theirs)), theirs)]:
            squares = self.hold(call("mf_binary", MF_MUL, tensor, tensor))
            array += 1
            self.double(tensor)
            np.testing.assert_array_equal(array, [2, 4, 6, 8])
            self.assert_holds(squares, np.arange(4, dtype=np.float32) ** 2)

    def test_strided_arrays_are_refused_or_copied(self) -> None:
        whole = np.arange(24, dtype=np.int32).reshape(4, 6)
        for array in (whole.T, whole[::-1, 1::2], np.broadcast_to(whole[1], (3, 6))):
            with self.assertRaisesRegex(Refused, "UNSUPPORTED"):
                self.take(array)
            self.assert_holds(self.hold(self.take(array, copy=True)), array)

    def test_read_only_goes_both_ways(self) -> None:
        array = np.ones(3)
        array.flags.writeable = False
        tensor = self.hold(self.take(array))
        with self.assertRaisesRegex(Refused, "UNSUPPORTED"):
            self.double(tensor)
        self.assertFalse(to_numpy(tensor).flags.writeable)

    def test_an_array_lives_as_long_as_its_tensor(self) -> None:
        array = np.ones(3)
        watch, tensor = weakref.ref(array), self.take(array)
        del array
        gc.collect()
        self.assertIsNotNone(watch())
        mf.mf_tensor_release(tensor)
        self.assertIsNone(watch())

    def test_an_array_outlives_the_context(self) -> None:
        want = np.arange(1 << 20, dtype=np.float32)  # large enough to be unmapped when it is freed
        array = to_numpy(self.upload(want))
        mf.mf_context_close(self.context)
        self.doCleanups()
        np.testing.assert_array_equal(array, want)


class PyTorch(Peer):
    def test_shares_bfloat16_bool_and_complex(self) -> None:
        import torch

        for dtype in ("bfloat16", "bool", "complex64"):
            theirs = torch.arange(6).reshape(2, 3).to(getattr(torch, dtype))
            tensor = self.hold(self.take(theirs))
            self.assertEqual(mf.mf_tensor_dtype(tensor), DTYPES.split().index(dtype))
            back = torch.from_dlpack(Exporter(tensor))
            self.assertEqual((back.data_ptr(), back.dtype), (theirs.data_ptr(), theirs.dtype))
            if dtype != "bool":
                self.double(tensor)
                self.assertEqual(theirs[1, 2].item(), 10)


if __name__ == "__main__":
    peers = [NumPy, PyTorch] if HAS_TORCH else [NumPy]
    outcome = unittest.TestResult()
    unittest.TestSuite(map(unittest.defaultTestLoader.loadTestsFromTestCase, peers)).run(outcome)
    failures = outcome.errors + outcome.failures
    for case, trace in failures:
        print(f"FAIL {case}\n{trace}")
    print(f"{outcome.testsRun - len(failures)} passed, {len(failures)} failed")
    sys.exit(1 if failures else 0)
