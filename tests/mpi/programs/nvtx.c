/* Names ranges in each way that NVTX has, and prints the levels that it is given. */
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("mesh");
    nvtxEventAttributes_t registered = {NVTX_VERSION, sizeof registered,
                                        .messageType = NVTX_MESSAGE_TYPE_REGISTERED},
                          nameless = {NVTX_VERSION, sizeof nameless};
    registered.message.registered = nvtxDomainRegisterStringA(domain, "refine");
    nvtxRangePushA("before MPI");
    MPI_Init(&argc, &argv);
    int level = nvtxRangePushA("step");
    nvtxRangePushW(L"W\u00e4rme");
    nvtxRangePushEx(&nameless);
    nvtxRangePop();
    MPI_Barrier(MPI_COMM_WORLD);
    nvtxRangePop();
    nvtxDomainRangePop(domain);
    printf("%d %d\n", level, nvtxDomainRangePushEx(domain, &registered));
    nvtxDomainRangePop(domain);
    nvtxRangePop();
    nvtxRangePop();
    nvtxRangeId_t range = nvtxRangeStartA("MPI_Send");
    for (int i = 0; i < 200; i++)
        nvtxRangePushA("deep");
    for (int i = 0; i < 200; i++)
        nvtxRangePop();
    nvtxRangeEnd(range);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
