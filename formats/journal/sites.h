/* Walks the sites that a journal defines, in the order of their numbers, whatever its version. */
#ifndef FORMATS_JOURNAL_SITES_H
#define FORMATS_JOURNAL_SITES_H

#include "formats/journal/reader.h"
#include "formats/journal/symbols.h"

struct journal_site {
    uint32_t parent;
    const char *text; /* of a named frame; NULL if the site has an address */
    struct code_address code;
};

typedef void site_visitor(void *context, const struct journal_site *site);

/* Adds the journal's modules to `symbols` on the way. False if a definition is impossible. */
bool journal_visit_sites(const struct journal *journal, struct symbols *symbols,
                         site_visitor *visit, void *context);

/* What turns the sites of all ranks into one call tree. Start with {.tree = tree}. */
struct site_merger {
    struct call_tree *tree;
    struct symbols symbols;
    struct map frames_of_address; /* to an index in `frames` + 1 */
    id_array frames;              /* runs of frames, the outermost first, each ended by 0 */
    id_array *sites;              /* of the journal at hand */
};

/* Appends to `sites` the tree's number for each site of the journal, from 0 on. Fails likewise. */
bool site_merger_add(struct site_merger *merger, const struct journal *journal, id_array *sites);
void site_merger_free(struct site_merger *merger);

#endif
