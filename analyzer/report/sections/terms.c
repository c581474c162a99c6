/* The meanings of the words that the report uses. Its writer links each use to them. */
#include "analyzer/report/sections/assessment.h"

/* The aliases are the headers of columns that stand for the term. */
static const struct {
    const char *key, *term, *aliases, *meaning;
} terms[] = {
    {"rank", "Rank", "", "One process of an MPI program. Ranks are numbered from 0."},
    {"window", "Window", "Analyzed part|Window from|",
     "The span of the run that is analyzed. All figures are of this span, unless they say "
     "otherwise."},
    {"useful-time", "Useful time", "Useful|",
     "Time in which a thread computes, and is not in MPI, in file I/O or idle."},
    {"burst", "Burst", "Bursts|",
     "What a thread computes between two MPI calls, or between other recorded events."},
    {"phase", "Phase", "",
     "A piece of the code, with the bursts that run it. A phase has one number in all runs."},
    {"iteration", "Iteration", "Iterations|Period|",
     "One pass of the main loop. The period is its average length."},
    {"speedup", "Speedup", "Ideal speedup|Its speedup|",
     "How many times as fast a run is as the reference, which is the smallest run unless another "
     "is named."},
    {"strong-scaling", "Strong scaling", "",
     "All runs solve the same problem, so that more ranks should take less time."},
    {"weak-scaling", "Weak scaling", "",
     "The problem grows with the ranks, so that the time should stay the same."},
    {"saving", "Saving", "",
     "How much shorter the run becomes when it is replayed with that one fix, and all else as "
     "recorded."},
    {"ideal-network", "Ideal network", "Runtime on an ideal network|",
     "One on which messages take no time, so that only waiting for other ranks is left."},
    {"eager-limit", "Eager limit", "",
     "The size of a message from which a send waits for its receiver."},
    {"collective", "Collective", "",
     "An MPI call that a whole group of ranks makes together, such as MPI_Allreduce."},
    {"wait-state", "Wait state", "In wait states|State|Own waiting|",
     "Time in an MPI call before the rank that it needs has arrived."},
    {"late-sender", "Late sender", "", "The wait state of a receive whose send has not begun."},
    {"late-receiver", "Late receiver", "",
     "The wait state of a send whose receive has not been posted."},
    {"late-broadcast", "Late broadcast", "",
     "The wait state of a rank that enters a broadcast or a scatter before its root."},
    {"early-reduce", "Early reduce", "",
     "The wait state of the root of a reduction or a gather, until the last rank arrives."},
    {"root-cause", "Root cause", "Waiting caused|",
     "What a rank was doing while others waited for it, directly or through a chain of waits."},
    {"critical-path", "Critical path", "On the critical path|",
     "The chain of bursts and calls, across ranks, that sets the runtime. Only shortening it "
     "shortens the run."},
    {"sample", "Sample", "Samples|",
     "The call stack of a thread at a chance moment of its work. Times of functions are estimated "
     "from them, so few samples give a rough time."},
    {"call-path", "Call path", "",
     "The functions and source lines that lead to a call or a sample, the outermost first."},
    {"inclusive", "Inclusive", "", "The time of a function together with all that it calls."},
    {"exclusive", "Exclusive", "", "The time of a function without what it calls."},
    {"balance", "Balance", "",
     "The average rank's time in it, over that of the busiest rank. That of a function counts what "
     "it calls, and that of a phase compares threads."},
    {"regularity", "Regularity", "",
     "It is 100% if all ranks run the phase equally often, and after the same phases."},
    {"ipc", "IPC", "", "Instructions per clock cycle: how much a core gets done in each."},
    {"pop", "POP", "",
     "Performance Optimisation and Productivity, the European centre whose method gives the "
     "factors."},
};

static void add_term(struct page *page, const char *key, const char *term, const char *aliases,
                     const char *meaning)
{
    struct page_block *block =
        page_add(page, BLOCK_TERM, page_format(page, TERM_PREFIX "%s", key), meaning);
    block->headline = term;
    block->aliases = aliases;
}

static bool is_in_a_table(const struct page *page, enum metric factor)
{
    FOR_EACH (const struct page_block, block, &page->blocks)
        FOR_EACH (const struct metric_row, row, &block->metric_rows)
            if (row->metric == factor)
                return true;
    return false;
}

void terms_section(struct page *page)
{
    FOR_EACH_FACTOR (factor)
        if (is_in_a_table(page, factor))
            add_term(page, metric_table[factor].key, label_of(page->series, factor), "",
                     metric_table[factor].explanation);
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        add_term(page, terms[i].key, terms[i].term, terms[i].aliases, terms[i].meaning);
}
