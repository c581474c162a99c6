#include "formats/journal/census.h"

#include "formats/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

bool census_same_run(const struct journal_header *a, const struct journal_header *b)
{
    return a->ranks == b->ranks && strcmp(a->run, b->run) == 0;
}

static bool find_any(struct census *census, struct error *error)
{
    char journals[PATH_MAX], path[PATH_MAX];
    DIR *listing = path_join(journals, census->folder, JOURNAL_FOLDER) ? opendir(journals) : NULL;
    if (!listing)
        return FAIL(error, "%s: %s", journals, strerror(errno));
    bool found = false;
    error_set(error, "%s holds no journal: no rank got as far as recording", journals);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        bool is_journal = text_ends(entry->d_name, JOURNAL_EXTENSION);
        census->files += is_journal;
        if (found || !is_journal || !path_join(path, journals, entry->d_name))
            continue;
        struct journal journal;
        found = journal_peek(&journal, path, error);
        census->run = journal.header;
        journal_close(&journal);
    }
    closedir(listing);
    return found;
}

bool census_take(const char *folder, struct census *census, struct error *error)
{
    *census = (struct census){.folder = folder};
    if (!find_any(census, error))
        return false;
    /* By name and not from the listing, which a network file system may have cached. */
    for (uint32_t rank = 0; rank < census->run.ranks; rank++) {
        char path[PATH_MAX];
        struct journal journal = {.fd = -1};
        struct error ignored;
        if (folder_rank_path(path, folder, rank, JOURNAL_EXTENSION) &&
            journal_peek(&journal, path, &ignored)) {
            enum journal_liveness liveness = journal_liveness(&journal);
            census->present++;
            census->size_bytes += journal.size_bytes;
            census->beats += journal.header.beat;
            census->live += liveness >= JOURNAL_PRESUMED_LIVE;
            census->presumed_live += liveness == JOURNAL_PRESUMED_LIVE;
            census->presumed_dead += liveness == JOURNAL_PRESUMED_DEAD;
        }
        journal_close(&journal);
    }
    return true;
}

bool census_take_after_end(const char *folder, struct census *census, struct error *error)
{
    double start_s = census_clock_s(), heard_s = start_s;
    for (uint64_t beats = 0; census_take(folder, census, error); usleep(100000)) {
        double now_s = census_clock_s();
        heard_s = census->beats == beats ? heard_s : now_s;
        beats = census->beats;
        bool is_locked = census->live > census->presumed_live;
        if (!is_locked && now_s - heard_s >= CENSUS_PATIENCE_S) {
            census->presumed_dead += census->presumed_live;
            census->live = census->presumed_live = 0;
        }
        if (!census->live || (is_locked ? now_s : heard_s) - start_s >= CENSUS_PATIENCE_S)
            return true;
    }
    return false;
}

bool census_open_rank(const struct census *census, uint32_t rank, struct journal *journal,
                      struct error *error)
{
    char path[PATH_MAX];
    folder_rank_path(path, census->folder, rank, JOURNAL_EXTENSION);
    if (!journal_open(journal, path, error))
        return false;
    return (census_same_run(&journal->header, &census->run) && journal->header.rank == rank) ||
           FAIL(error, "%s belongs to another run or rank", path);
}
