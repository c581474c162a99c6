"""Writes one small MPI program in C, C++, Fortran or Python.

A program is a dictionary of functions, the callers after those that they call, and the last is one time step. A function is a list of
statements, each a tuple of a key of the templates below, its expressions, and for some a list of further statements. Expressions may
use rank, ranks, turn (0 or 1, changing between steps), fixed (1 if the fault is taken out), thread, and the function's argument amount.
"""
C_STATEMENTS = {
    "work": "for (double until = now() + ({0}); now() < until;) for (volatile int spin = 0; spin < 400; spin++) {{}}",
    "call": "{0}({1});",
    "repeat": "for (int round = 0; round < ({0}); round++) {{\n{1}\n}}",
    "when": "if (({0}) > 0) {{\n{1}\n}}",
    "parallel": "#pragma omp parallel for num_threads({0})\nfor (int thread = 0; thread < {0}; thread++) {{\n{1}\n}}",
    "critical": "#pragma omp critical\n{{\n{0}\n}}",
    "tasks": "#pragma omp parallel num_threads(2)\n#pragma omp single\nfor (int round = 0; round < ({0}); round++) {{\n#pragma omp task\n"
             "for (volatile int spin = 0; spin < ({1}); spin++) {{}}\n}}",
    "allreduce": "MPI_Allreduce(MPI_IN_PLACE, out, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);",
    "send": "MPI_Send(out, (int)({0}), MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);",
    "receive": "MPI_Recv(in, (int)({0}), MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);",
    "swap": "MPI_Sendrecv(out, (int)({0}), MPI_DOUBLE, ranks - 1 - rank, 0, in, (int)({0}), MPI_DOUBLE, ranks - 1 - rank, 0,\n"
            "MPI_COMM_WORLD, MPI_STATUS_IGNORE);",
    "write": "MPI_File_write_at(file, 0, out, (int)({0}), MPI_DOUBLE, MPI_STATUS_IGNORE);",
}

C_PROGRAM = """#include <mpi.h>
#include <stdlib.h>
#include <time.h>
static int rank, ranks, turn, fixed;
static double in[{doubles}], out[{doubles}];
static MPI_File file;
static double now(void)
{{
struct timespec time;
clock_gettime(CLOCK_MONOTONIC, &time);
return time.tv_sec + 1e-9 * time.tv_nsec;
}}
{functions}
int main(int count, char **words)
{{
fixed = atoi(words[1]);
for (int i = 0; i < {doubles}; i++) in[i] = out[i] = 1;
MPI_Init(&count, &words);
MPI_Comm_rank(MPI_COMM_WORLD, &rank);
MPI_Comm_size(MPI_COMM_WORLD, &ranks);
if ({writes}) MPI_File_open(MPI_COMM_SELF, rank ? "file1" : "file0", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
for (int step = 0; step < {steps}; step++) {{
turn = step / {stay} % 2;
{step}(0);
}}
return MPI_Finalize();
}}
"""

FORTRAN_STATEMENTS = {
    "work": "block\nreal(8) :: until\ninteger :: spin\ninteger, volatile :: last\nuntil = now() + ({0})\ndo while (now() < until)\n"
            "do spin = 1, 2000\nlast = spin\nend do\nend do\nend block",
    "call": "call {0}(real({1}, 8))",
    "repeat": "do round = 1, int({0})\n{1}\nend do",
    "when": "if (({0}) > 0) then\n{1}\nend if",
    "parallel": "!$omp parallel do num_threads({0})\ndo thread = 0, {0} - 1\n{1}\nend do",
    "critical": "!$omp critical\n{0}\n!$omp end critical",
    "tasks": "!$omp parallel num_threads(2)\n!$omp single\ndo round = 1, {0}\n!$omp task\nblock\ninteger :: spin\n"
             "integer, volatile :: last\ndo spin = 1, {1}\nlast = spin\nend do\nend block\n!$omp end task\nend do\n"
             "!$omp end single\n!$omp end parallel",
    "allreduce": "call MPI_Allreduce(MPI_IN_PLACE, out, 1, MPI_REAL8, MPI_MAX, MPI_COMM_WORLD, error)",
    "send": "call MPI_Send(out, int({0}), MPI_REAL8, 1 - rank, 0, MPI_COMM_WORLD, error)",
    "receive": "call MPI_Recv(in, int({0}), MPI_REAL8, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)",
    "swap": "call MPI_Sendrecv(out, int({0}), MPI_REAL8, ranks - 1 - rank, 0, in, int({0}), MPI_REAL8, ranks - 1 - rank, 0, &\n"
            "MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)",
    "write": "call MPI_File_write_at(file, 0_MPI_OFFSET_KIND, out, int({0}), MPI_REAL8, MPI_STATUS_IGNORE, error)",
}

FORTRAN_PROGRAM = """module model
use mpi
implicit none
integer :: rank, ranks, turn, fixed, file, error
real(8) :: in({doubles}), out({doubles})
contains
real(8) function now()
integer(8) :: ticks, rate
call system_clock(ticks, rate)
now = real(ticks, 8) / rate
end function
{functions}
end module
program driver
use model
implicit none
integer :: step
character(8) :: word
call get_command_argument(1, word)
read (word, *) fixed
in = 1
out = 1
call MPI_Init(error)
call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
if ({writes} > 0) call MPI_File_open(MPI_COMM_SELF, "file" // char(48 + rank), MPI_MODE_CREATE + MPI_MODE_WRONLY, &
MPI_INFO_NULL, file, error)
do step = 0, {steps} - 1
turn = mod(step / {stay}, 2)
call {step}(0d0)
end do
call MPI_Finalize(error)
end program
"""

PYTHON_STATEMENTS = {
    "work": "until = time.perf_counter() + ({0})\nwhile time.perf_counter() < until:\n    pass",
    "call": "{0}({1})",
    "repeat": "for _ in range(int({0})):\n{1}",
    "when": "if ({0}) > 0:\n{1}",
    "allreduce": "world.Allreduce(MPI.IN_PLACE, outgoing[:1], MPI.MAX)",
    "send": "world.Send(outgoing[:int({0})], 1 - rank)",
    "receive": "world.Recv(incoming[:int({0})], 1 - rank)",
    "swap": "world.Sendrecv(outgoing[:int({0})], ranks - 1 - rank, 0, incoming[:int({0})], ranks - 1 - rank)",
    "write": "file.Write_at(0, outgoing[:int({0})])",
}

PYTHON_PROGRAM = """import array, sys, time
fixed = int(sys.argv[1])
incoming, outgoing = (memoryview(array.array("d", [1]) * {doubles}) for _ in range(2))
from mpi4py import MPI
world = MPI.COMM_WORLD
rank, ranks = world.rank, world.size
if {writes}:
    file = MPI.File.Open(MPI.COMM_SELF, f"file{{rank}}", MPI.MODE_CREATE | MPI.MODE_WRONLY)
{functions}
for step in range({steps}):
    turn = step // {stay} % 2
    {step}(0)
MPI.Finalize()
"""

# By the ending of the source file: its statements, a function, and the whole.
LANGUAGES = {
    "c": (C_STATEMENTS, "__attribute__((noinline)) void {0}(double amount)\n{{\n{1}\n}}", C_PROGRAM),
    "cpp": (C_STATEMENTS, "namespace {{\n__attribute__((noinline)) void {0}(double amount)\n{{\n{1}\n}}\n}}", C_PROGRAM),
    "f90": (FORTRAN_STATEMENTS, "subroutine {0}(amount)\nreal(8), value :: amount\ninteger :: round, thread\n{1}\nend subroutine",
            FORTRAN_PROGRAM),
    "py": (PYTHON_STATEMENTS, "def {0}(amount):\n{1}", PYTHON_PROGRAM),
}


def block_text(statements, templates):
    lines = []
    for kind, *parts in statements:
        lines += templates[kind].format(*(block_text(part, templates) if isinstance(part, list) else part for part in parts)).split("\n")
    return "\n".join("    " + line for line in lines)


def source_text(language, functions, **settings):
    """The settings are steps, stay (for how many steps `turn` stays), doubles (the size of the buffers) and writes (0 or 1)."""
    templates, function, program = LANGUAGES[language]
    return program.format(functions="\n".join(function.format(name, block_text(body, templates)) for name, body in functions.items()),
                          step=list(functions)[-1], **settings)
