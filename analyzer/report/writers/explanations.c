#include "analyzer/report/writers/explanations.h"

const char *explanation_of(enum metric metric)
{
    // NOLINTBEGIN(bugprone-suspicious-missing-comma): long sentences
    static const char *const sentences[METRIC_COUNT] = {
        [METRIC_GLOBAL] =
            "The share of the cores' time that goes into the work which the smallest run does.",
        [METRIC_PARALLEL] = "The share of the cores' time that goes into computing, and not into "
                            "waiting or communicating.",
        [METRIC_MPI_PARALLEL] = "The share of the time that the processes spend outside MPI.",
        [METRIC_LOAD_BALANCE] = "It is low when some processes have more work than the others, "
                                "which then wait for them.",
        [METRIC_ACROSS_NODES] = "It is low when some machines have more work than the others.",
        [METRIC_WITHIN_NODES] = "It is low when processes on one machine have unequal work.",
        [METRIC_COMMUNICATION] = "It is low when even the busiest process spends much time in MPI.",
        [METRIC_SERIALIZATION] = "It is low when processes wait for each other in turn, which no "
                                 "faster network would cure.",
        [METRIC_TRANSFER] =
            "It is low when moving data takes time, which a perfect network would save.",
        [METRIC_OMP_PARALLEL] =
            "The share of the threads' time outside MPI that goes into computing.",
        [METRIC_OMP_SERIALIZATION] =
            "It is low when one thread works alone, outside parallel regions.",
        [METRIC_OMP_LOAD_BALANCE] =
            "It is low when the threads of a parallel region have unequal work.",
        [METRIC_OMP_SCHEDULING] = "It is low when starting tasks, locks and barriers take time.",
        [METRIC_DEVICE_PARALLEL] = "The share of the time in which the accelerators compute.",
        [METRIC_DEVICE_LOAD_BALANCE] =
            "It is low when some accelerators have more work than the others.",
        [METRIC_DEVICE_COMMUNICATION] =
            "It is low when accelerators wait for their data to be copied.",
        [METRIC_DEVICE_ORCHESTRATION] =
            "It is low when the processors give the accelerators nothing to do.",
        [METRIC_COMPUTATION] =
            "It is low when the same problem takes more computing time in all as cores are added.",
        [METRIC_INSTRUCTION_SCALABILITY] =
            "It is low when more cores execute more instructions in all, because work is repeated.",
        [METRIC_IPC_SCALABILITY] = "It is low when each core gets less done in a clock cycle, "
                                   "often because cores share memory.",
        [METRIC_FREQUENCY_SCALABILITY] = "It is low when the cores run at a lower clock rate, or "
                                         "are taken away by other processes.",
    };
    // NOLINTEND(bugprone-suspicious-missing-comma)
    return sentences[metric];
}
