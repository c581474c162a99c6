"""The program of same.cpp."""
import array
import sys

import mpi4py

mpi4py.rc.threads = False


def main():
    from mpi4py import MPI
    rank = MPI.COMM_WORLD.Get_rank()
    own, got, total = (array.array("i", [rank]) for _ in range(3))
    copy = MPI.COMM_WORLD.Dup()
    for _ in range(3):
        requests = [copy.Irecv(got, MPI.ANY_SOURCE, 5)]
        requests.append(copy.Isend(own, 1 - rank, 5))
        MPI.Request.Waitall(requests)
        copy.Allreduce(MPI.IN_PLACE, got)
        copy.Allreduce(got, total)
        MPI.COMM_WORLD.Barrier()
    copy.Free()
    sys.stdout.write(f"{total[0]}\n")


main()
