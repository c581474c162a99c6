/* The names of the counters that the recorder writes and the analysis looks for. */
#ifndef FORMATS_MODEL_COUNTER_NAMES_H
#define FORMATS_MODEL_COUNTER_NAMES_H

#define COUNTER_INSTRUCTIONS "PAPI_TOT_INS"
#define COUNTER_CYCLES "PAPI_TOT_CYC"
#define COUNTER_CPU_TIME "poptrace:cpu_time_ns"
#define COUNTER_PREEMPTIONS "poptrace:preemptions"

#endif
