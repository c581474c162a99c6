"""loop.c in Python."""
import array
import sys

from mpi4py import MPI

world = MPI.COMM_WORLD
left, right = (world.rank - 1) % world.size, (world.rank + 1) % world.size
steps = int(sys.argv[1])
incoming, outgoing, total = ([array.array("d", [1]), MPI.DOUBLE] for _ in range(3))
world.Barrier()
start = MPI.Wtime()
for step in range(steps):
    receive = world.Irecv(incoming, left, 0)
    send = world.Isend(outgoing, right, 0)
    MPI.Request.Waitall([receive, send])
    world.Allreduce(incoming, total)
if world.rank == 0:
    print(f"{(MPI.Wtime() - start) * 1e9 / 4 / steps:.2f}")
