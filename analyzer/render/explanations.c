#include "analyzer/render/explanations.h"

const char *explanation_of(enum figure figure)
{
    // NOLINTBEGIN(bugprone-suspicious-missing-comma): long sentences
    static const char *const sentences[FIGURE_COUNT] = {
        [FIGURE_GLOBAL] =
            "The share of the cores' time that goes into the work which the smallest run does.",
        [FIGURE_PARALLEL] = "The share of the cores' time that goes into computing, and not into "
                            "waiting or communicating.",
        [FIGURE_MPI_PARALLEL] = "The share of the time that the processes spend outside MPI.",
        [FIGURE_LOAD_BALANCE] = "It is low when some processes have more work than the others, "
                                "which then wait for them.",
        [FIGURE_ACROSS_NODES] = "It is low when some machines have more work than the others.",
        [FIGURE_WITHIN_NODES] = "It is low when processes on one machine have unequal work.",
        [FIGURE_COMMUNICATION] = "It is low when even the busiest process spends much time in MPI.",
        [FIGURE_SERIALIZATION] = "It is low when processes wait for each other in turn, which no "
                                 "faster network would cure.",
        [FIGURE_TRANSFER] =
            "It is low when moving data takes time, which a perfect network would save.",
        [FIGURE_OMP_PARALLEL] =
            "The share of the threads' time outside MPI that goes into computing.",
        [FIGURE_OMP_SERIALIZATION] =
            "It is low when one thread works alone, outside parallel regions.",
        [FIGURE_OMP_LOAD_BALANCE] =
            "It is low when the threads of a parallel region have unequal work.",
        [FIGURE_OMP_SCHEDULING] = "It is low when starting tasks, locks and barriers take time.",
        [FIGURE_DEVICE_PARALLEL] = "The share of the time in which the accelerators compute.",
        [FIGURE_DEVICE_LOAD_BALANCE] =
            "It is low when some accelerators have more work than the others.",
        [FIGURE_DEVICE_COMMUNICATION] =
            "It is low when accelerators wait for their data to be copied.",
        [FIGURE_DEVICE_ORCHESTRATION] =
            "It is low when the processors give the accelerators nothing to do.",
        [FIGURE_COMPUTATION] =
            "It is low when the same problem takes more computing time in all as cores are added.",
        [FIGURE_INSTRUCTION_SCALABILITY] =
            "It is low when more cores execute more instructions in all, because work is repeated.",
        [FIGURE_IPC_SCALABILITY] = "It is low when each core gets less done in a clock cycle, "
                                   "often because cores share memory.",
        [FIGURE_FREQUENCY_SCALABILITY] = "It is low when the cores run at a lower clock rate, or "
                                         "are taken away by other processes.",
    };
    // NOLINTEND(bugprone-suspicious-missing-comma)
    return sentences[figure];
}
