"""Python functions that work and call MPI, one of them from within a function of the C library."""
import ctypes
import time

from mpi4py import MPI


def source_term():
    until = time.thread_time() + 0.2
    while time.thread_time() < until:
        sum(range(2000))


def compare(left, right):
    source_term()
    return 0


def exchange():
    MPI.COMM_WORLD.Barrier()


def step():
    source_term()
    ctypes.CDLL(None).qsort(ctypes.create_string_buffer(2), 2, 1, ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare))
    exchange()


step()
exchange()
