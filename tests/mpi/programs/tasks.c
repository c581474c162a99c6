/* Tied and untied tasks in one program, which libomp hangs on more often than not. */
#include <stdio.h>

/* NOLINTNEXTLINE(misc-no-recursion) */
static int leaves(int depth)
{
    int left, right;
    if (depth == 0)
        return 1;
#pragma omp task shared(left) untied
    left = leaves(depth - 1);
#pragma omp task shared(right)
    right = leaves(depth - 1);
#pragma omp taskwait
    return left + right;
}

int main(void)
{
    int sum = 0;
    for (int round = 0; round < 40; round++) {
#pragma omp parallel num_threads(1 + round % 4)
#pragma omp single
        sum += leaves(7);
    }
    printf("%d\n", sum);
    return 0;
}
