/* Counts the messages and collectives of the time in which recording is off. Sends and receives are
 * matched by their order, so a message of which only one end is recorded would shift all later
 * matches. With these counts the analysis can skip the right number. */
#include "formats/model/skips.h"
#include "tracer/core/thread.h"
#include "tracer/mpi/unrecorded.h"

#define MOST_COUNTS 100000U

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map skipped;
static bool counts_lost;

static void count_ops(struct recording_thread *thread)
{
    pthread_mutex_lock(&lock);
    FOR_EACH (const struct op_words, words, &thread->ops) {
        struct op op;
        memcpy(&op, words, sizeof op);
        counts_lost |= !skips_count(&skipped, &op, MOST_COUNTS);
    }
    pthread_mutex_unlock(&lock);
}

static void add_counts(struct recording_thread *thread)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < skipped.capacity; i++) {
        struct op op = skips_op(&skipped.entries[i]);
        if (op.count)
            thread_op(thread, &op);
    }
    map_free(&skipped);
    if (counts_lost)
        recorder_note(JOURNAL_NO_REPLAY, "too many different tags were used while measurement was "
                                         "off to match the messages after it");
    counts_lost = false;
    pthread_mutex_unlock(&lock);
}

const struct source mpi_source = {.count_dropped = count_ops,
                                  .report_dropped = add_counts,
                                  .before_stop = unrecorded_check_at_stop,
                                  .on_sampled_mpi = unrecorded_check_sample};
