#include "analyzer/profile/files.h"

#include "common/buffer.h"

struct file_sums {
    uint64_t file;
    double calls, time_ns, bytes[FILE_ACCESSES];
};

void file_tally_add(struct file_tally *tally, const struct step *step, double time_ns)
{
    double count = 0;
    for (uint32_t i = 0; i < step->op_count; i++)
        count += step->ops[i].kind == OP_FILE;
    for (const struct op *op = step->ops; count > 0 && op < step->ops + step->op_count; op++) {
        if (op->kind != OP_FILE)
            continue;
        struct map_entry *entry = map_place(&tally->index, op->file, 0);
        if (!entry->value) {
            ARRAY_PUSH(&tally->sums, (struct file_sums){op->file});
            map_fill(&tally->index, entry, tally->sums.count);
        }
        struct file_sums *sums = &tally->sums.items[entry->value - 1];
        sums->calls += (double)op->file_calls;
        sums->time_ns += time_ns / count;
        sums->bytes[op->access] += (double)op->bytes;
    }
}

void file_tally_hand_over(struct file_tally *tally, byte_array *buffer)
{
    BUFFER_PUT_ARRAY(buffer, &tally->sums);
    ARRAY_FREE(&tally->sums);
    map_free(&tally->index);
}

void files_merge(struct profile *profile, size_t rank, const void **at)
{
    FOR_EACH_TAKEN (struct file_sums, more, at) {
        struct file_profile *file = &profile->files.items[more->file];
        file->first_rank = file->ranks++ > 0 ? file->first_rank : (uint32_t)rank;
        file->calls += more->calls;
        file->time_ns += more->time_ns;
        file->longest_ns = MAXIMUM(file->longest_ns, more->time_ns);
        for (size_t i = 0; i < FILE_ACCESSES; i++)
            file->bytes[i] += more->bytes[i];
    }
}

static int by_time(const void *left, const void *right)
{
    const struct file_profile *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns) : strcmp(a->name, b->name);
}

void files_finish(const struct trace *trace, struct profile *profile)
{
    size_t used = 0;
    for (size_t i = 0; i < profile->files.count; i++) {
        if (profile->files.items[i].ranks == 0)
            continue;
        profile->files.items[used] = profile->files.items[i];
        profile->files.items[used++].name = profile_keep(profile, names_text(&trace->files, i));
    }
    profile->files.count = used;
    ARRAY_SORT(&profile->files, by_time);
}
